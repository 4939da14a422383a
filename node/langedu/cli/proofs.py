"""Proofs and transcripts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from typer import Argument, Option

from langedu.cli.console import (
    Json,
    Learner,
    Source,
    Yes,
    command,
    confirm,
    connect,
    note,
    show,
    table,
    working,
)
from langedu.errors import ConflictError, InvalidError

if TYPE_CHECKING:
    from langedu.ledger.spec import ChainSpec
    from langedu.sdk.checking import Checked, CheckedTranscript

Output = Annotated[
    Path | None, Option("--output", "-o", help="A new file to write, in place of printing it.")
]

app = typer.Typer()


@command(app, "langedu prove 6690e6c9-3ef0-4ed3-8b37-7f3964730bee -o proof.json")
def prove(
    record_id: str,
    output: Output = None,
    learner: Annotated[str | None, Option(help="Look only among this learner's records.")] = None,
    recorder: Annotated[
        str | None, Option("--from", help="The member that recorded it, if two used this id.")
    ] = None,
    source: Source = None,
    as_json: Json = False,
) -> None:
    """Write a proof of one record, which anyone with the chain spec can check offline."""
    _require_free(output)
    with working("Proving"):
        proof = connect().prove(record_id, learner, recorder, source)
    _deliver(_as_json(proof), output, as_json, {}, f"It shows a record by {proof.member.name}.")


@command(app, "langedu transcript L17 -o transcript.json")
def transcript(
    learner: Learner,
    output: Output = None,
    record: Annotated[
        list[str] | None, Option(help="A record's id, whatever its outcome. May be repeated.")
    ] = None,
    resource: Annotated[
        list[str] | None, Option(help="Only this resource. May be repeated.")
    ] = None,
    verb: Annotated[
        list[str] | None, Option(help="Records with this verb, such as attended. May be repeated.")
    ] = None,
    badge: Annotated[bool, Option("--badge", help="Issue one Open Badge on its own.")] = False,
    source: Source = None,
    as_json: Json = False,
) -> None:
    """Issue a CLR 2.0 transcript of Open Badges 3.0 from this member's own records.

    By default it holds the latest pass or completion of each resource, or else its latest score.
    """
    _require_free(output)
    records, resources, verbs = (tuple(each or ()) for each in (record, resource, verb))
    with working("Issuing"):
        issued = connect().transcript(learner, records, resources, verbs, badge, source)
    advice = f"Records attested: {issued.records:,}. To revoke it, keep the file or its digest: "
    facts = {"digest": issued.digest, "records": issued.records}
    _deliver(_as_json(issued.credential), output, as_json, facts, advice + issued.digest)


@command(app, "langedu revoke-transcript transcript.json --yes")
def revoke_transcript(
    which: Annotated[str, Argument(metavar="FILE", help="The transcript, or its digest.")],
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Revoke a transcript or badge that this member issued."""
    from langedu.sdk.checking import transcript_digest

    digest = which if re.fullmatch("[0-9a-f]{64}", which) else transcript_digest(_read(Path(which)))
    confirm(f"Revoke {which}?", yes)
    with working("Revoking"):
        standing = connect().revoke_transcript(digest)
    show(as_json, standing, f"Revoked as of {standing.revoked:%F %T} UTC.")


@command(app, "langedu spec -o chain.toml")
def spec(output: Output = None, as_json: Json = False) -> None:
    """Write the network's chain spec, which is all that `check` needs. It holds no secret."""
    _require_free(output)
    chain = connect().chain_spec()
    text = _as_json(chain) if as_json and not output else msgspec.toml.encode(chain)
    genesis = chain.genesis.hex()
    _deliver(text, output, as_json, {"genesis": genesis}, f"Its genesis hash is {genesis}.")


@command(app, "langedu check proof.json --spec chain.toml")
def check(
    file: Annotated[Path, Argument(help="A proof, a transcript or an erasure receipt.")],
    spec: Annotated[
        Path | None, Option(help="The chain spec, from a member you trust. Else the node's.")
    ] = None,
    offline: Annotated[bool, Option("--offline", help="Ask no node, even if one is set.")] = False,
    as_json: Json = False,
) -> None:
    """Check a file against the chain spec. With LANGEDU_URL set, also check for revocation."""
    from langedu.sdk import checking

    online = bool(os.environ.get("LANGEDU_URL")) and not offline
    data, chain = _read(file), _trusted_spec(spec, online)
    try:
        checked = checking.check(data, chain)
        if online and isinstance(checked, checking.CheckedTranscript):
            checked = _in_force(checked, chain)
    except InvalidError as error:
        if as_json:
            show(as_json, {"valid": False, "reason": str(error)}, ())
        raise InvalidError(f"{file} is not valid: {error}") from error
    show(as_json, {"valid": True} | msgspec.to_builtins(checked), _lines(checked))


def _read(file: Path) -> bytes:
    from langedu.sdk.checking import MAX_FILE_BYTES

    with file.open("rb") as stream:
        return stream.read(MAX_FILE_BYTES + 1)


def _trusted_spec(path: Path | None, online: bool) -> "ChainSpec":
    from langedu.ledger.spec import ChainSpec
    from langedu.runtime.home import read_toml

    if path is None and not online:
        raise InvalidError("give --spec chain.toml. Any member can write it with `langedu spec`")
    chain = connect().chain_spec() if path is None else read_toml(path, ChainSpec)
    if chain.is_template:
        raise InvalidError(f"{path} is a template: ask a member for the output of `langedu spec`")
    return chain


def _in_force(checked: "CheckedTranscript", chain: "ChainSpec") -> "CheckedTranscript":
    client = connect()
    if client.chain_spec().genesis != chain.genesis:
        raise ConflictError(f"{client.url} is on another network: use another node, or --offline")
    standing = client.transcript_standing(checked.member_id, checked.digest)
    if standing.revoked:
        raise InvalidError(f"{checked.member} revoked it on {standing.revoked:%F}")
    if not standing.issued:
        raise InvalidError(f"{client.url} has not seen it issued, or has not caught up")
    return msgspec.structs.replace(checked, revocation="not revoked")


def _lines(checked: "Checked") -> Iterator[str]:
    from langedu.sdk.checking import CheckedReceipt, CheckedRecord

    if isinstance(checked, CheckedReceipt):
        yield f"Valid. On {checked.network}, these members signed that they have deleted all that"
        yield f"the blocks up to {checked.height} erase: {', '.join(checked.confirmed)}."
        if checked.unattributed:
            yield f"Keys not in the chain spec, so unchecked: {', '.join(checked.unattributed)}."
        yield "The receipt's own words on what was erased are not signed."
        return
    who = f"{checked.member} ({checked.role}), a member of {checked.network},"
    when = f"block {checked.height}, {checked.time:%F %T} UTC"
    if isinstance(checked, CheckedRecord):
        yield f"Valid. {who} recorded this by {when}:"
        yield from _as_json(checked.statement).decode().splitlines()
        yield "A proof cannot show whether the record has since been voided or erased."
        return
    yield f"Valid. {who} issued this in {when}."
    yield f"Learner: {', '.join(checked.learner)}"
    rows = (
        ((each.date or "")[:10], each.name, " ".join(each.results), each.criteria)
        for each in checked.achievements
    )
    yield from table(("DATE", "ACHIEVEMENT", "RESULT", "CRITERIA"), rows)
    if checked.revocation == "unchecked":
        yield "Revocation is unchecked: that takes a node, given by LANGEDU_URL."
    else:
        yield "It has not been revoked."


def _as_json(content: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(content)) + b"\n"


def _require_free(output: Path | None) -> None:
    """Before any work: a transcript's file may be the only way to revoke it."""
    if output and output.exists():
        raise ConflictError(f"{output} exists already: choose another name")
    if output and not output.parent.is_dir():
        raise InvalidError(f"there is no folder {output.parent}")


def _deliver(
    content: bytes, output: Path | None, as_json: bool, facts: dict[str, object], remark: str
) -> None:
    from langedu.store.files import write_durably

    if output is None:
        typer.echo(content, nl=False)
        note(remark)
    else:
        write_durably(output, content)
        show(as_json, {"file": str(output)} | facts, f"Wrote {output}. {remark}")
