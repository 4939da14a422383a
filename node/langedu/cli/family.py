"""Invitations, grants, guardians and erasure."""

import sys
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace
from typer import Argument, Option

from langedu.cli.console import (
    Json,
    Learner,
    Source,
    Yes,
    command,
    confirm,
    connect,
    group,
    show,
    table,
    working,
)
from langedu.errors import InvalidError

if TYPE_CHECKING:
    from langedu.sdk.models import Consent, ErasureReceipt

Member = Annotated[str, Argument(metavar="MEMBER", help="A member's name, such as school.")]
Card = Annotated[str, Argument(help="From their `langedu guardian show`.")]

app = typer.Typer()
guardian = group("Be a guardian, and say who else is.", "langedu guardian show")
app.add_typer(guardian, name="guardian")


@command(app, "langedu invite L17")
def invite(
    learner: Learner,
    days: Annotated[int, Option(help="How long the code is good for.")] = 14,
    source: Source = None,
    as_json: Json = False,
) -> None:
    """Make a one-time code with which a guardian claims what this node records of a learner."""
    invitation = connect().invite(learner, days, source)
    advice = f"Give this to the guardian alone. It works once, until {invitation.expires:%F}."
    show(as_json, invitation, (invitation.code, advice))


@command(app, "langedu claim CODE --name Mia")
def claim(
    code: str,
    name: Annotated[str | None, Option(help="Claims under one name are one learner.")] = None,
    as_json: Json = False,
) -> None:
    """Become the guardian of the learner whom an invitation is for."""
    answer = connect().claim(code, name)
    show(as_json, answer, _consent_lines(answer))


@command(app, "langedu detach L17 --yes")
def detach(
    learner: Learner, source: Source = None, yes: Yes = False, as_json: Json = False
) -> None:
    """Take this node's records back from a wrong claim or a lost key. The guardians are told."""
    confirm(f"End the guardians' and grantees' access to this node's records of {learner}?", yes)
    done = connect().detach(learner, source)
    show(as_json, done, done.message)


@command(app, "langedu consent Mia")
def consent(learner: Learner, source: Source = None, as_json: Json = False) -> None:
    """Show who records a learner, who the guardians are, and who has a grant."""
    answer = connect().consent(learner, source)
    show(as_json, answer, _consent_lines(answer))


@command(app, "langedu grant Mia school --from venue --until 2030-07-01")
def grant(
    learner: Learner,
    member: Member,
    recorders: Annotated[
        list[str] | None, Option("--from", help="Only what this member records. May be repeated.")
    ] = None,
    until: Annotated[str | None, Option(help="An ISO date or time, local unless it says.")] = None,
    as_json: Json = False,
) -> None:
    """Let a member read a learner's records, past and future. It replaces an earlier grant."""
    try:
        end = datetime.fromisoformat(until).astimezone() if until else None
    except (ValueError, OverflowError):
        raise InvalidError(
            f"write --until as 2030-07-01 or 2030-07-01T12:00Z, not {until}"
        ) from None
    answer = connect().grant(learner, member, end, tuple(recorders or ()))
    show(as_json, answer, _consent_lines(answer))


@command(app, "langedu revoke Mia school")
def revoke(learner: Learner, member: Member, as_json: Json = False) -> None:
    """End a grant. The member drops what it read under it."""
    answer = connect().revoke(learner, member)
    show(as_json, answer, _consent_lines(answer))


@command(app, "langedu erase Mia --yes")
def erase(
    learner: Learner,
    recorder: Annotated[
        str | None, Option("--from", help="Only what this member recorded.")
    ] = None,
    record: Annotated[str | None, Option(help="Only the record with this id.")] = None,
    source: Source = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Erase a learner from every node. Other than a guardian, you erase what this node recorded."""
    what = f"record {record}" if record else f"{recorder}'s records" if recorder else "every record"
    confirm(f"Erase {what} of {learner} from every node?", yes)
    with working("Erasing"):
        answer = connect().erase(learner, recorder, record, source)
    show(as_json, answer, receipt_lines(answer))


@command(app, "langedu receipt 412")
def receipt(height: int, as_json: Json = False) -> None:
    """Gather again the members' confirmations of the erasure at a block."""
    answer = connect().erasure_receipt(height)
    show(as_json, answer, receipt_lines(answer))


@command(app, "langedu retention 1825 --dry-run")
def retention(
    days: Annotated[str | None, Argument(help="A number of days, or `off`.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count what would go.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Show or set the age at which this node erases its own records."""
    if days not in (None, "off") and not days.isdecimal():
        raise InvalidError(f"give a number of days or `off`, not {days}")
    client, period = connect(), None if days in (None, "off") else int(days)
    answer = client.retention(period)
    if days is not None and not dry_run:
        if period is not None:
            confirm(f"Erase {answer.due:,} records now, and others as they come of age?", yes)
        answer = client.set_retention(period)
    elif days == "off":
        answer = replace(answer, days=None, due=0)
    verb = "would be" if dry_run else "are"
    text = f"Records {verb} erased after {answer.days} days; {answer.due:,} are older than that."
    show(as_json, answer, text if answer.days else "Records are kept until someone erases them.")


@command(guardian, "langedu guardian show", "show")
def show_guardian(as_json: Json = False) -> None:
    """Show your account and card, and the learners in your care."""
    wards = connect().wards()
    learners = (line for each in wards.learners for line in ("", *_consent_lines(each)))
    show(as_json, wards, (f"Account: {wards.account}", f"Card: {wards.card}", *learners))


@command(guardian, "langedu guardian notices")
def notices(as_json: Json = False) -> None:
    """List what has happened to the learners in your care, newest first."""
    answer = connect().notices()
    rows = ((f"{each.time:%F %T}", each.learner, each.text) for each in answer.notices)
    show(as_json, answer, table(("TIME (UTC)", "LEARNER", "WHAT"), rows))


@command(guardian, "langedu guardian add Mia CARD")
def add(learner: Learner, card: Card, as_json: Json = False) -> None:
    """Add a guardian, who can then do all that you can."""
    done = connect().add_guardian(learner, card)
    show(as_json, done, done.message)


@command(guardian, "langedu guardian transfer Mia CARD --yes")
def transfer(learner: Learner, card: Card, yes: Yes = False, as_json: Json = False) -> None:
    """Hand over to a learner who has come of age. Every present guardian stops being one."""
    confirm(f"Give up the guardianship of {learner}?", yes)
    done = connect().add_guardian(learner, card, sole=True)
    show(as_json, done, done.message)


@command(guardian, "langedu guardian remove Mia 0x52908400098527886e0f7030069857d2e4169ee7")
def remove(learner: Learner, account: str, as_json: Json = False) -> None:
    """Remove a guardian, such as one whose key is lost."""
    done = connect().remove_guardian(learner, account)
    show(as_json, done, done.message)


@command(guardian, "langedu guardian host parent@example.org")
def host(username: str, as_json: Json = False) -> None:
    """Host a guardian who has no node. They type a password that nobody can reset."""
    done = connect().host_guardian(username, _new_password())
    show(as_json, done, done.message)


@command(guardian, "langedu guardian password")
def password(as_json: Json = False) -> None:
    """Change your password as a hosted guardian."""
    done = connect().change_password(_new_password())
    show(as_json, done, done.message)


def receipt_lines(answer: "ErasureReceipt") -> Iterator[str]:
    yield f"Erased: {answer.erased}."
    yield f"Block {answer.height}: {answer.header_hash}"
    confirmed = ", ".join(each.member for each in answer.confirmations)
    yield f"Signed confirmations: {confirmed or 'none'}"
    if answer.awaited:
        yield f"Not yet confirmed: {', '.join(answer.awaited)}"
        yield f"Ask again later with: langedu receipt {answer.height}"
    for url in answer.forwarded_to:
        yield f"A member has forwarded records to {url}: ask for any of these to be erased there."


def _consent_lines(answer: "Consent") -> Iterator[str]:
    yield f"{answer.learner}, recorded by {', '.join(answer.recorders) or 'nobody'}"
    yield f"  Guardians: {', '.join(answer.guardians) or 'none yet'}"
    for each in answer.grants:
        what = f"what {' and '.join(each.recorders)} recorded" if each.recorders else "everything"
        until = f" until {each.expires:%F %T} UTC" if each.expires else ""
        yield f"  {each.member} may read {what}{until}"
    if not answer.grants:
        yield "  No grants"


def _new_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    prompt = "New password (12 characters or more)"
    return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=True, err=True))
