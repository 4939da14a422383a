import pytest
from msgspec.structs import replace

from langedu.evm import consent
from langedu.evm.consent import Access, Grant, Learner, Notice, NoticeKind
from langedu.evm.transactions import account_of
from langedu.ledger.entries import new_folder, positions_of
from tests.evm.chain import CHAIN_ID, FAMILY, PARENT, SCHOOL, START, STRANGER, VENUE, Chain, Person

INVITATION = b"\x01" * 32
CHILD = consent.new_learner(PARENT.account)
AT_SCHOOL, AT_VENUE, UNCLAIMED = new_folder(1), new_folder(3), new_folder(1)


def invite(folder):
    return consent.invite(folder, account_of(INVITATION), START + 60)


def claim(folder, learner=CHILD, person=PARENT, chain_id=CHAIN_ID):
    signature = consent.sign_claim(INVITATION, chain_id, folder, learner, person.guardian)
    return consent.claim(folder, learner, person.encryption_key, signature)


@pytest.fixture
def chain():
    chain = Chain()
    for recorder, folder in ((SCHOOL, AT_SCHOOL), (VENUE, AT_VENUE)):
        chain.send(recorder, invite(folder))
        chain.send(PARENT, claim(folder))
    return chain


def test_a_family_grants_revokes_and_erases(chain):
    assert consent.access_of(chain.view, UNCLAIMED) == Access(None, False, [], [])
    granted = chain.send(PARENT, consent.grant(CHILD, 1, recorders=[3]))
    assert consent.changed_folders(granted) == [AT_VENUE]
    guardians, grants = [PARENT.guardian], [Grant(1, 0, (3,))]
    assert consent.access_of(chain.view, AT_VENUE) == Access(CHILD, False, guardians, grants)
    assert consent.access_of(chain.view, AT_SCHOOL).grants == []
    folders = [AT_SCHOOL, AT_VENUE]
    assert consent.learner(chain.view, CHILD) == Learner(False, guardians, folders, grants)

    assert consent.changed_folders(chain.send(PARENT, consent.revoke(CHILD, 1))) == [AT_VENUE]
    assert consent.access_of(chain.view, AT_VENUE).grants == []

    assert consent.changed_folders(chain.send(PARENT, consent.erase_learner(CHILD))) == folders
    assert consent.access_of(chain.view, AT_SCHOOL) == Access(None, True, [], [])
    assert consent.learner(chain.view, CHILD) == Learner(True, [], [], [])


def test_a_grant_ends_at_its_expiry(chain):
    chain.send(PARENT, consent.grant(CHILD, 2, expiry=START + 10))
    chain.now += 9
    assert consent.access_of(chain.view, AT_SCHOOL).grants == [Grant(2, START + 10)]
    chain.now += 1
    assert consent.access_of(chain.view, AT_SCHOOL).grants == []


def test_nobody_grants_or_erases_what_is_not_theirs(chain):
    chain.send(PARENT, consent.grant(CHILD, 3))
    before = consent.learner(chain.view, CHILD)
    attempts = [
        (consent.grant(CHILD, 2), "NotAGuardian"),
        (consent.revoke(CHILD, 3), "NotAGuardian"),
        (consent.add_guardian(CHILD, STRANGER.guardian), "NotAGuardian"),
        (consent.remove_guardian(CHILD, PARENT.account), "NotAGuardian"),
        (consent.transfer(CHILD, STRANGER.guardian), "NotAGuardian"),
        (consent.erase_learner(CHILD), "NotAGuardian"),
        (consent.erase_folder(AT_SCHOOL), "NotTheirsToErase"),
        (consent.erase_folder(UNCLAIMED), "NotTheirsToErase"),
        (consent.erase_records(AT_SCHOOL, [1]), "NotTheirsToErase"),
        (consent.detach(AT_SCHOOL), "NotTheRecorder"),
        (invite(UNCLAIMED), "NotTheRecorder"),
    ]
    for person in (STRANGER, FAMILY, VENUE):
        assert [(call, chain.refusal(person, call)) for call, _ in attempts] == attempts
    assert consent.learner(chain.view, CHILD) == before


def test_a_claim_cannot_be_stolen_spoiled_or_used_twice(chain):
    sibling, own = consent.new_learner(PARENT.account), new_folder(3)
    chain.send(SCHOOL, invite(UNCLAIMED))
    chain.send(VENUE, invite(own))
    assert chain.refusal(VENUE, claim(UNCLAIMED, sibling)) == "WrongSignature"
    assert chain.refusal(VENUE, claim(own, sibling, VENUE)) == "NotAGuardian"
    assert chain.refusal(VENUE, claim(own, CHILD, VENUE)) == "NotAGuardian"
    assert chain.refusal(PARENT, claim(UNCLAIMED, sibling, chain_id=1)) == "WrongSignature"
    chain.send(PARENT, claim(UNCLAIMED, sibling))
    assert chain.refusal(PARENT, claim(UNCLAIMED)) == "NoInvitation"


def test_guardians_hear_of_every_change(chain):
    chain.send(SCHOOL, invite(UNCLAIMED))
    steps = [
        (PARENT, claim(UNCLAIMED), {"folder": UNCLAIMED, "guardian": PARENT.account}),
        (SCHOOL, consent.detach(UNCLAIMED), {"folder": UNCLAIMED}),
        (PARENT, consent.add_guardian(CHILD, FAMILY.guardian), {"guardian": FAMILY.account}),
        (PARENT, consent.remove_guardian(CHILD, FAMILY.account), {"guardian": FAMILY.account}),
        (PARENT, consent.grant(CHILD, 2), {"member": 2, "expiry": 0}),
        (PARENT, consent.revoke(CHILD, 2), {"member": 2}),
        (VENUE, consent.erase_records(AT_VENUE, [7]), {"folder": AT_VENUE, "positions": (7,)}),
        (VENUE, consent.erase_folder(AT_VENUE), {"folder": AT_VENUE}),
        (PARENT, consent.erase_learner(CHILD), {}),
    ]
    for kind, (person, call, fields) in zip(NoticeKind, steps, strict=True):
        assert consent.notices(chain.send(person, call))[-1] == Notice(kind, CHILD, **fields)
    assert consent.notices(chain.send(SCHOOL, consent.erase_folder(UNCLAIMED))) == []


def test_the_most_records_are_erased_in_one_transaction(chain):
    positions = tuple(positions_of(1)[-consent.MAX_POSITIONS :])
    receipts = chain.send(PARENT, consent.erase_records(AT_SCHOOL, positions))
    assert consent.erased_records(receipts) == [(AT_SCHOOL, positions)]
    assert chain.refusal(PARENT, consent.erase_records(AT_SCHOOL, [0, *positions])) == "TooMany"


def test_another_contracts_events_do_not_count(chain):
    (receipt,) = chain.send(PARENT, consent.erase_learner(CHILD))
    forged = replace(receipt, logs=[replace(log, address=b"\x11" * 20) for log in receipt.logs])
    assert consent.changed_folders([forged]) == consent.notices([forged]) == []


def test_a_learner_with_every_list_full_is_still_revoked_from_and_erased():
    members = tuple(Person(f"school{i}") for i in range(33))
    chain = Chain(members)
    folders = [new_folder(1) for _ in range(64)]
    for folder in folders:
        chain.send(members[0], invite(folder))
        chain.send(PARENT, claim(folder))
    for member in members[:7]:
        chain.send(PARENT, consent.add_guardian(CHILD, member.guardian))
    for member in range(1, 33):
        chain.send(PARENT, consent.grant(CHILD, member, recorders=range(1, 9)))
    chain.send(members[0], invite(UNCLAIMED))
    for call in (
        claim(UNCLAIMED),
        consent.add_guardian(CHILD, STRANGER.guardian),
        consent.grant(CHILD, 33),
        consent.grant(CHILD, 1, recorders=range(1, 10)),
    ):
        assert chain.refusal(PARENT, call) == "TooMany"
    for call in (consent.revoke(CHILD, 1), consent.erase_learner(CHILD)):
        receipts = chain.send(PARENT, call)
        assert consent.changed_folders(receipts) == folders
        assert receipts[0].gas_used < 2_000_000


def test_a_change_pays_for_the_nodes_reading_of_the_whole_learner(chain):
    def gas_of_a_claim():
        chain.send(SCHOOL, invite(folder := new_folder(1)))
        return chain.send(PARENT, claim(folder))[0].gas_used

    without_grants = gas_of_a_claim()
    for member in range(1, 5):
        chain.send(PARENT, consent.grant(CHILD, member, recorders=range(1, 9)))
    assert gas_of_a_claim() > without_grants + 4 * 3 * 2_100
