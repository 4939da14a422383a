"""Keeps the home's network.toml up to date, so that a joiner or a restored node finds its peers."""

import logging

from langedu.errors import UnavailableError
from langedu.ledger.members import Member
from langedu.runtime.home import KnownMember, NetworkFile
from langedu.runtime.node import Node

log = logging.getLogger(__name__)


async def keep_directory(node: Node) -> None:
    known, written = node.home.network(), None
    while True:
        height, roster = node.chain.head.height, node.chain.roster
        # A node that is catching up was told of later members than its chain shows.
        if roster is not written and height >= (known.height if known else 0):
            members = tuple(map(_listed, roster.members.values()))
            try:
                node.home.write(NetworkFile(height=height, members=members, chain=node.spec))
                written = roster
            except UnavailableError as error:
                log.warning("%s", error)
        await node.next_block()


def _listed(member: Member) -> KnownMember:
    return KnownMember(
        id=member.id,
        name=member.name,
        role=member.role,
        validator=member.validator,
        endpoint=member.endpoint,
        signing_key=member.signing_key.hex(),
        encryption_key=member.encryption_key.hex(),
        account=f"0x{member.account.hex()}",
    )
