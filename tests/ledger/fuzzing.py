"""The parsers of untrusted bytes, each with valid inputs to start from."""

from typing import get_args

import msgspec
from msgspec import inspect

from langedu.consensus import messages as voting
from langedu.ledger import sealing
from langedu.ledger.batches import Batch, Tip, check_entries
from langedu.ledger.blocks import decode_block, encode_block
from langedu.ledger.encoding import decode, encode, sha256
from langedu.ledger.entries import commitment_of
from langedu.ledger.proofs import Anchor, Branch, FinalBlock, Handover, RecordProof, SignedHeader
from langedu.ledger.succession import check_successor
from langedu.ledger.votes import Vote, VoteKind
from langedu.records import badges
from langedu.records.facts import facts_of
from langedu.records.parsing import load_statement
from langedu.runtime.peers import PeerMessage
from langedu.runtime.proving import named_member
from langedu.sdk import checking, credentials
from tests.harness import statement
from tests.ledger import samples
from tests.ledger.samples import FOLDER_KEY, HEAD, KEYS, ROSTER, SPEC, signer

STATEMENT = msgspec.json.encode(statement(timestamp="2026-03-01T10:00:00Z"))


def read_block(data):
    block = decode_block(data, SPEC.magic_number)
    for batch in block.activities:
        check_entries(batch)
    check_successor(block.outline, HEAD, SPEC, ROSTER, Tip.empty)
    block.certificate.check(SPEC.genesis, ROSTER.validators, 1, block.header.hash)


def read_message(data):
    message = decode(data, PeerMessage)
    assert decode(encode(message), PeerMessage) == message
    if isinstance(message, Batch):
        check_entries(message)
    elif isinstance(message, Vote | voting.Proposal):
        message.is_genuine(SPEC.genesis, ROSTER.validators)


def read_proof(data):
    checking.check(data, SPEC)


def peer_messages():
    block = samples.block()
    vote = Vote.sign(signer(1), VoteKind.PREVOTE, 1, 0, block.header.hash)
    proposal = voting.Proposal.sign(signer(2), 0, None, block.outline)
    return [
        vote,
        proposal,
        block.activities[0],
        block.submissions[0],
        *(_example(inspect.type_info(kind)) for kind in get_args(PeerMessage)),
    ]


def _example(kind):
    """A well-formed value of any type that a message may hold."""
    match kind:
        case inspect.StructType():
            return kind.cls(*(_example(field.type) for field in kind.fields))
        case inspect.ListType() | inspect.VarTupleType():
            return [_example(kind.item_type)] * 2
        case inspect.TupleType():
            return list(map(_example, kind.item_types))
        case inspect.UnionType():
            return _example(kind.types[0])
        case inspect.EnumType():
            return next(iter(kind.cls))
        case inspect.BytesType():
            return bytes(kind.min_length or 5)
    return {inspect.IntType: 1, inspect.BoolType: True, inspect.StrType: "text"}[type(kind)]


def _final(block):
    """The block as the second, after one that hands over to the same validators."""
    validators, first = ROSTER.validators, samples.outline().header
    second = msgspec.structs.replace(block.header, height=2)
    one, two = (SignedHeader.of(h, samples.certificate(h), validators) for h in (first, second))
    keys = [(member, key.hex()) for member, key in validators.keys.items()]
    return FinalBlock(SPEC.genesis.hex(), [Handover(one, keys)], two)


def _record_proof():
    bodies = [samples.record(5), body := samples.record(5, STATEMENT), samples.record(5)]
    block = samples.block([samples.batch(1), samples.batch(2), samples.batch(5, bodies)])
    leaves = [each.header.leaf for each in block.activities]
    return RecordProof(
        format="langedu-record-proof",
        version=1,
        statement=STATEMENT.decode(),
        salt=sealing.open_salted_record(body, FOLDER_KEY)[:16].hex(),
        rest_hash=sha256(body[32:]).hex(),
        entry_branch=Branch.of(list(map(commitment_of, bodies)), 1),
        batch=leaves[2].hex(),
        batch_branch=Branch.of(leaves, 2),
        member=named_member(ROSTER, 5),
        chain=_final(block),
    )


def _transcript():
    key, made, salt = KEYS[2].signing, load_statement(STATEMENT), bytes(16)
    issuer = badges.Issuer(credentials.did_of(bytes(key.verify_key)), "member2", 0)
    claims = badges.transcript([badges.Attested(made, facts_of(made), "Lesson 1")], issuer)
    block = samples.block(transaction=credentials.digest_of(claims, salt))
    leaf = encode(block.submissions[0])
    member, branch = named_member(ROSTER, 2), Branch.of([leaf], 0)
    anchor = Anchor(1, salt.hex(), leaf.hex(), branch, member, _final(block))
    return credentials.secure(claims, anchor, key)


PARSERS = {
    "block": (read_block, [encode_block(samples.block(), SPEC.magic_number)]),
    "message": (read_message, list(map(encode, peer_messages()))),
    "proof": (read_proof, list(map(msgspec.json.encode, (_record_proof(), _transcript())))),
}
