"""Keys, blocks and quick signatures for the consensus tests."""

from contextlib import contextmanager
from functools import cache, lru_cache
from unittest.mock import patch

from nacl.signing import SigningKey

from langedu.ledger import blocks, signing
from langedu.ledger.blocks import Header, Outline
from langedu.ledger.encoding import ZERO_HASH, sha256
from langedu.ledger.members import ValidatorSet
from langedu.ledger.submissions import Submission

GENESIS = sha256(b"a made-up chain")
WRONG_ROOT = sha256(b"a wrong state root")


@cache
def signer(member, genesis=GENESIS):
    return signing.Signer(genesis, member, SigningKey(sha256(bytes([member]))))


@cache
def validator_set(members):
    return ValidatorSet((member, bytes(signer(member).key.verify_key)) for member in members)


def outline(height, proposer, jobs=(), previous=ZERO_HASH, time_ms=0, state_root=ZERO_HASH):
    """A block whose content is `jobs`: byte strings that stand for batches."""
    submissions = tuple(Submission(1, job, bytes(64)) for job in jobs)
    header = Header(
        version=blocks.FORMAT_VERSION,
        chain_id=1,
        height=height,
        previous=previous,
        time_ms=time_ms,
        proposer=proposer,
        activity_root=blocks.activity_root(()),
        transaction_root=blocks.transaction_root(submissions),
        erasure_root=blocks.erasure_root(()),
        state_root=state_root,
        members_root=ZERO_HASH,
        next_validators=ZERO_HASH,
    )
    return Outline(header, (), submissions, ())


def jobs_in(block):
    return [submission.transaction for submission in block.submissions]


_is_signed = lru_cache(maxsize=20_000)(signing.is_signed)


@contextmanager
def memoised_signatures():
    """Real signatures, but each is checked once for the whole simulated network."""
    with (
        patch("langedu.ledger.votes.is_signed", _is_signed),
        patch("langedu.consensus.messages.is_signed", _is_signed),
    ):
        yield
