"""The Solidity library, against proofs that the ledger's own code makes."""

from typing import NamedTuple

import pytest
from eth_abi import encode
from eth_hash.auto import keccak

from langedu.errors import UnavailableError
from langedu.evm.artifacts import ACTIVITY_ROOTS
from langedu.evm.machine import RevertedError
from langedu.ledger import merkle
from langedu.ledger.batches import BatchHeader
from langedu.ledger.blocks import activity_root
from langedu.ledger.encoding import ZERO_HASH, sha256
from langedu.ledger.entries import commitment_of, new_folder, positions_of
from langedu.ledger.sealing import new_key, open_salted_record, seal_record
from tests.evm.chain import Chain, compiled

PROOF = "(uint64,bytes,uint32,uint32,bytes32[],uint32,bytes32[])"
# Member n records a batch of n entries.
COMMITMENTS = {n: [sha256(bytes([n, i])) for i in range(n)] for n in range(1, 8)}
BATCHES = [
    BatchHeader(n, 1, positions_of(n).start, n, 99, ZERO_HASH, merkle.root(entries), b"\x05" * 64)
    for n, entries in COMMITMENTS.items()
]


class Proof(NamedTuple):
    height: int
    batch: bytes
    batch_index: int
    batch_count: int
    batch_path: list
    entry_index: int
    entry_path: list


def proof_of(member, index):
    leaves = [batch.leaf for batch in BATCHES]
    batch_path = merkle.inclusion_path(leaves, member - 1)
    entry_path = merkle.inclusion_path(COMMITMENTS[member], index)
    return Proof(1, leaves[member - 1], member - 1, len(leaves), batch_path, index, entry_path)


@pytest.fixture(scope="module")
def check():
    chain = Chain()
    chain.mine(activity_root=activity_root(BATCHES))
    checker = chain.deploy(compiled("RecordChecker"))

    def call(name, types, *arguments):
        selector = keccak(f"{name}({','.join(types)})".encode())[:4]
        return chain.call(checker, selector + encode(types, arguments))

    return call


def test_every_entry_is_proved_and_its_recorder_named(check):
    for member, commitments in COMMITMENTS.items():
        for index, commitment in enumerate(commitments):
            recorder = check("verify", ["bytes32", PROOF], commitment, proof_of(member, index))
            assert int.from_bytes(recorder) == member


GOOD = proof_of(5, 2)


@pytest.mark.parametrize(
    "change",
    [
        *({"height": height} for height in (0, 2, 3, 2**64 - 1)),
        {"batch": (6).to_bytes(4) + GOOD.batch[4:]},
        {"batch": GOOD.batch[:-1]},
        {"batch_index": 5},
        {"batch_count": 5},
        {"batch_count": 0},
        {"batch_path": GOOD.batch_path[:-1]},
        {"entry_index": 3},
        {"entry_index": 10},
        {"entry_path": [*GOOD.entry_path, ZERO_HASH]},
        proof_of(5, 3)._asdict(),
    ],
)
def test_a_changed_proof_fails(check, change):
    with pytest.raises(RevertedError) as caught:
        check("verify", ["bytes32", PROOF], COMMITMENTS[5][2], GOOD._replace(**change))
    assert caught.value.data == keccak(b"NotProven()")[:4]


def test_a_revealed_record_gives_its_commitment(check):
    key = new_key()
    body = seal_record(b'{"verb": "completed"}', new_folder(1), 0, key)
    revealed = (open_salted_record(body, key), sha256(body[32:]))
    assert check("commitmentOf", ["bytes", "bytes32"], *revealed) == commitment_of(body)


def test_a_node_that_is_ahead_or_behind_gives_no_other_answer():
    chain = Chain()
    chain.storage.activity_roots[1] = b"\x01" * 32
    assert chain.call(ACTIVITY_ROOTS, (1).to_bytes(32)) == ZERO_HASH
    chain.height = 3
    assert chain.call(ACTIVITY_ROOTS, (1).to_bytes(32)) == b"\x01" * 32
    with pytest.raises(UnavailableError, match="block 2"):
        chain.call(ACTIVITY_ROOTS, (2).to_bytes(32))
