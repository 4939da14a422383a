"""`langedu-node member`: the members, and votes on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from langedu.cli.console import Json, command, group, show, table
from langedu.cli.homes import DEFAULT_HOME, HomePath, home_at, operator_of

if TYPE_CHECKING:
    from langedu.ledger.spec import Founder
    from langedu.sdk.models import Proposal

MemberFile = Annotated[Path, Argument(metavar="FILE", help="The member.toml from their home.")]

app = group("List the members, and vote on them.", "langedu-node member list")
propose = group(
    "Put a change to the validators' vote.", "langedu-node member propose admit member.toml"
)
app.add_typer(propose, name="propose")


@command(app, "langedu-node member list", "list")
def list_members(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """List the members and the open proposals."""
    answer = operator_of(home).members()
    rows = (
        (
            m.id,
            m.name,
            m.role,
            "yes" if m.validator else "no",
            "yes" if m.connected else "no",
            m.endpoint,
        )
        for m in answer.members
    )
    members = table(("ID", "NAME", "ROLE", "VOTES", "IN REACH", "ENDPOINT"), rows)
    proposals = (line for each in answer.proposals for line in ("", *_lines(each)))
    show(as_json, answer, (*members, answer.outlook, *proposals))


@command(propose, "langedu-node member propose admit member.toml")
def admit(file: MemberFile, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Propose a new member."""
    _show(as_json, operator_of(home).propose_admission(_member_in(file)))


@command(propose, "langedu-node member propose remove venue")
def remove(member: str, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Propose that a member leave the network."""
    _show(as_json, operator_of(home).propose_removal(member))


@command(propose, "langedu-node member propose promote venue")
def promote(member: str, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Propose that a member become a validator."""
    _show(as_json, operator_of(home).propose_validator(member, True))


@command(propose, "langedu-node member propose demote venue")
def demote(member: str, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Propose that a validator stop voting on blocks."""
    _show(as_json, operator_of(home).propose_validator(member, False))


@command(propose, "langedu-node member propose keys member.toml")
def keys(file: MemberFile, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Propose new keys for a member whose old ones are lost or stolen."""
    _show(as_json, operator_of(home).propose_keys(_member_in(file)))


@command(app, "langedu-node member vote 3")
def vote(proposal: int, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Approve a proposal. It takes effect once over two thirds of the validators have."""
    _show(as_json, operator_of(home).vote(proposal))


@command(app, "langedu-node member cancel 3")
def cancel(proposal: int, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Withdraw one of this member's proposals."""
    _show(as_json, operator_of(home).cancel_proposal(proposal))


@command(app, "langedu-node member endpoint node.example.org:8701")
def endpoint(address: str, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Tell the members where to dial this node."""
    done = operator_of(home).set_endpoint(address)
    show(as_json, done, done.message)


@command(app, "langedu-node member new-key")
def new_key(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Make this node a new key, to replace a stolen one. The old one still opens its records."""
    from langedu.runtime.founding import rotate_key

    folder = home_at(home)
    rotate_key(folder)
    lines = (
        f"Copy {folder.key_file} to your safe place again.",
        f"Any member can now run: langedu-node member propose keys {folder.member_file}",
        "The node takes up the key when it sees the vote pass. If it is cut off, restart it.",
    )
    show(as_json, {"member_file": str(folder.member_file)}, lines)


def _member_in(file: Path) -> "Founder":
    from langedu.ledger.spec import Founder
    from langedu.runtime.home import read_toml

    return read_toml(file, Founder)


def _show(as_json: bool, proposal: "Proposal") -> None:
    show(as_json, proposal, _lines(proposal))


def _lines(proposal: "Proposal") -> Iterator[str]:
    yield f"Proposal {proposal.id} by {proposal.proposer} ({proposal.status}): {proposal.summary}"
    if proposal.status == "open":
        approvals = ", ".join(proposal.approvals) or "nobody"
        yield f"  Approved by {approvals}; {proposal.needed} needed by {proposal.expires:%F}."
        yield f"  Validators approve with: langedu-node member vote {proposal.id}"
    yield f"  With it: {proposal.outlook}."
