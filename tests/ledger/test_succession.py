import pytest
from msgspec.structs import replace

from langedu.errors import InvalidError
from langedu.ledger.batches import Tip
from langedu.ledger.submissions import Submission
from langedu.ledger.succession import MAX_BATCHES, MAX_SUBMISSIONS, check_successor
from tests.ledger.samples import HEAD, ROSTER, SPEC, batch, outline, signer

FIRST = batch(1)
SECOND = batch(1, tip=FIRST.header.tip)
SUBMISSION = Submission.sign(signer(5), b"a made-up transaction")
FULL = outline([FIRST, batch(5), SECOND], [SUBMISSION], [3, 8])
LIMIT = SPEC.limits.block_bytes


def altered(made, **changes):
    return replace(made, header=replace(made.header, **changes))


REFUSALS = [
    ("upgrade this node", outline(version=2)),
    ("is for chain 8", outline(chain_id=8)),
    ("does not follow block 0", outline(height=2)),
    ("does not follow block 0", outline(previous=bytes(32))),
    ("no later", outline(time_ms=0)),
    ("not a validator", outline(proposer=5)),
    ("wrong members", outline(members_root=bytes(32))),
    ("does not match its header", replace(FULL, batches=FULL.batches[:2])),
    ("does not match its header", replace(FULL, submissions=())),
    ("does not match its header", replace(FULL, erased=(3,))),
    ("out of order", outline(erased=[8, 3])),
    ("out of order", outline(erased=[3, 3])),
    ("too large", outline([FIRST] * (MAX_BATCHES + 1))),
    ("too large", outline(submissions=[SUBMISSION] * (MAX_SUBMISSIONS + 1))),
    ("too large", outline([batch(1, size=LIMIT), batch(2)])),
    ("too large", outline(submissions=[replace(SUBMISSION, transaction=bytes(LIMIT + 1))])),
    ("not signed by member 1", outline([altered(FIRST, signature=bytes(64))])),
    ("not a member's id", outline([altered(FIRST, member=9)])),
    ("does not follow its batch 0", outline([SECOND])),
    ("does not follow its batch 1", outline([FIRST, FIRST])),
    ("does not follow its batch 1", outline([batch(1), SECOND])),
    (
        "does not follow its batch 1",
        outline([FIRST, batch(1, tip=FIRST.header.tip, first=FIRST.header.first + 2)]),
    ),
    ("not signed by member 4", outline(submissions=[replace(SUBMISSION, member=4)])),
    ("not signed by member 5", outline(submissions=[Submission.sign(signer(5, bytes(32)), b"")])),
]


def test_a_successor_passes():
    check_successor(outline(), HEAD, SPEC, ROSTER, Tip.empty)
    check_successor(FULL, HEAD, SPEC, ROSTER, Tip.empty)
    past_a_gap = batch(1, tip=FIRST.header.tip, first=FIRST.header.first + 1_000)
    check_successor(outline([past_a_gap]), HEAD, SPEC, ROSTER, lambda _: FIRST.header.tip)
    with pytest.raises(InvalidError):
        check_successor(FULL, HEAD, SPEC, ROSTER, lambda _: FIRST.header.tip)


@pytest.mark.parametrize(("reason", "bad"), REFUSALS)
def test_each_refusal(reason, bad):
    with pytest.raises(InvalidError, match=reason):
        check_successor(bad, HEAD, SPEC, ROSTER, Tip.empty)
