"""A made-up chain of four validators and one other member, with valid parts to spoil."""

from langedu.ledger import blocks, sealing
from langedu.ledger.batches import Batch, Tip, sign_batch
from langedu.ledger.blocks import Block, Header, Outline
from langedu.ledger.encoding import ZERO_HASH, sha256
from langedu.ledger.entries import commitment_of
from langedu.ledger.keys import Keys
from langedu.ledger.members import Role
from langedu.ledger.signing import Signer
from langedu.ledger.spec import ChainSpec, Founder
from langedu.ledger.submissions import Submission
from langedu.ledger.succession import Head
from langedu.ledger.votes import Certificate, Vote, VoteKind

KEYS = {member: Keys(sha256(bytes([member]))) for member in range(1, 6)}
FOLDER_KEY = sha256(b"a folder's key")
SPEC = ChainSpec(
    name="made up",
    magic="4c454455",
    chain_id=7,
    members=tuple(
        Founder(
            f"member{member}",
            Role.SCHOOL,
            validator=member < 5,
            signing_key=bytes(keys.signing.verify_key).hex(),
            encryption_key=bytes(keys.encryption.public_key).hex(),
            account=f"0x{member:040x}",
        )
        for member, keys in KEYS.items()
    ),
)
ROSTER = SPEC.founders
HEAD = Head(0, SPEC.genesis, 0, ZERO_HASH)


def signer(member, genesis=SPEC.genesis):
    return Signer(genesis, member, KEYS[member].signing)


def record(member, plaintext=b"{}"):
    return sealing.seal_record(plaintext, member.to_bytes(4) + b"f" * 16, 0, FOLDER_KEY)


def batch(member, bodies=None, tip=None, first=None, size=None):
    bodies, tip = bodies or [record(member) for _ in range(3)], tip or Tip.empty(member)
    first, size = first or tip.end, size or sum(map(len, bodies))
    commitments = list(map(commitment_of, bodies))
    return Batch(sign_batch(signer(member), tip, first, commitments, size), bodies)


def outline(batches=(), submissions=(), erased=(), **changes):
    """A first block."""
    headers = tuple(each.header for each in batches)
    fields = {
        "version": blocks.FORMAT_VERSION,
        "chain_id": SPEC.chain_id,
        "height": 1,
        "previous": SPEC.genesis,
        "time_ms": 1_000,
        "proposer": 2,
        "activity_root": blocks.activity_root(headers),
        "transaction_root": blocks.transaction_root(submissions),
        "erasure_root": blocks.erasure_root(erased),
        "state_root": ZERO_HASH,
        "members_root": ROSTER.root,
        "next_validators": ROSTER.validators.hash,
    }
    return Outline(Header(**fields | changes), headers, tuple(submissions), tuple(erased))


def certificate(header, signers=(1, 2, 3), kind=VoteKind.PRECOMMIT):
    votes = [Vote.sign(signer(m), kind, header.height, 0, header.hash) for m in signers]
    return Certificate.of(0, votes)


def block(batches=None, transaction=b"a made-up transaction"):
    batches = batches or (batch(1), batch(5))
    made = outline(batches, [Submission.sign(signer(2), transaction)], [4, 9])
    parts = (made.activity_count, tuple(batches), made.submissions, made.erased)
    return Block(made.header, *parts, certificate(made.header))
