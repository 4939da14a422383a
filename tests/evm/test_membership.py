import re

import pytest
from msgspec.structs import replace

from langedu.errors import InvalidError, NotFoundError
from langedu.evm import credentials, membership
from langedu.evm.machine import RevertedError
from langedu.evm.membership import Action, Status
from langedu.ledger.members import Role
from langedu.ledger.spec import MEMBER_NAME
from tests.evm.chain import FAMILY, LIBRARY, PARENT, SCHOOL, START, STRANGER, VENUE, Chain


@pytest.fixture
def chain():
    return Chain()


def enact(chain, call):
    receipts = chain.send(SCHOOL, call)
    (proposal,) = membership.proposed(receipts)
    assert not membership.changed(receipts + chain.send(FAMILY, membership.vote(proposal)))
    return chain.send(VENUE, membership.vote(proposal))


def test_a_member_is_voted_in_promoted_moved_and_voted_out(chain):
    fifth = PARENT.member(5, Role.TRAVEL, endpoint="[::1]:9000")
    assert membership.changed_members(enact(chain, membership.propose_admit(fifth))) == {5}
    assert membership.members(chain.view)[4:] == [fifth]
    enact(chain, membership.propose_endpoint(5, ""))
    assert membership.changed(chain.send(LIBRARY, membership.set_endpoint("library.example:1")))
    assert membership.member(chain.view, 4).endpoint == "library.example:1"
    enact(chain, membership.propose_remove(4))
    enact(chain, membership.propose_validator(5, True))
    assert membership.members(chain.view)[3:] == [replace(fifth, validator=True, endpoint="")]
    assert membership.member(chain.view, 4) is membership.member(chain.view, 9) is None
    assert membership.member_names(chain.view)[4] == "library"
    assert chain.refusal(LIBRARY, membership.propose_remove(1)) == "NotAMember"


def test_former_keys_are_remembered(chain):
    keys = (PARENT.signing_key, PARENT.encryption_key, PARENT.account)
    enact(chain, membership.propose_keys(4, *keys))
    assert membership.former_encryption_keys(chain.view)[4] == [LIBRARY.encryption_key]
    enact(chain, membership.propose_remove(4))
    former = {1: [], 2: [], 3: [], 4: [LIBRARY.encryption_key, PARENT.encryption_key]}
    assert membership.former_encryption_keys(chain.view) == former


def test_proposals_are_listed_with_their_standing(chain):
    enact(chain, membership.propose_endpoint(4, ""))
    chain.send(VENUE, membership.propose_remove(2))
    chain.send(VENUE, membership.cancel(2))
    chain.send(FAMILY, membership.propose_validator(4, False))
    listed = membership.proposals(chain.view)
    assert [p.status for p in listed] == [Status.ENACTED, Status.CANCELLED, Status.OPEN]
    (last,) = membership.proposals(chain.view, limit=1)
    assert (last.action, last.subject.id, last.proposer) == (Action.SET_VALIDATOR, 4, 2)
    assert (last.approvals, last.needed) == ((2,), 3)
    chain.now = last.expiry
    assert membership.proposal(chain.view, 3).status is Status.EXPIRED
    with pytest.raises(NotFoundError):
        membership.proposal(chain.view, 4)


def test_the_last_validator_stays():
    chain = Chain((SCHOOL,))
    for call in (membership.propose_remove(1), membership.propose_validator(1, False)):
        with pytest.raises(RevertedError, match="at least one validator"):
            chain.send(SCHOOL, call)


def test_nobody_founds_the_network_again(chain):
    call = membership.found([STRANGER.member(1, validator=True)])
    assert chain.refusal(STRANGER, call) == "AlreadyFounded"


@pytest.mark.parametrize("name", ["a", "Z-9_.", "a" * 64, "a" * 65, "", "-a", "a b", "é", "a\n"])
def test_names_are_as_in_a_chain_spec(chain, name):
    call = membership.propose_admit(replace(PARENT.member(5), name=name))
    assert chain.refusal(SCHOOL, call) == (None if re.fullmatch(MEMBER_NAME, name) else "BadName")


def test_a_short_key_is_not_padded():
    with pytest.raises(InvalidError, match="expected 32 bytes"):
        membership.propose_keys(1, b"\x01" * 31, PARENT.encryption_key, PARENT.account)


def test_a_credential_is_its_issuers_own(chain):
    digest = b"\x07" * 32
    chain.send(VENUE, credentials.issue(digest))
    assert credentials.status_of(chain.view, 1, digest).status == "unknown"
    assert chain.refusal(SCHOOL, credentials.revoke(digest)) == "NotInForce"
    chain.send(SCHOOL, credentials.issue(digest))
    chain.now += 5
    chain.send(SCHOOL, credentials.revoke(digest))
    assert credentials.status_of(chain.view, 1, digest) == ("revoked", START, START + 5)
    assert credentials.status_of(chain.view, 3, digest) == ("issued", START, 0)
