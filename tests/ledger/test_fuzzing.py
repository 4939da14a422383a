import random
import sys
import tracemalloc
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from langedu.errors import InvalidError
from langedu.ledger.encoding import encode
from langedu.runtime.peers import PeerMessage
from tests.ledger.fuzzing import PARSERS, read_block, read_message, read_proof
from tests.ledger.samples import SPEC
from tests.proofs.changes import changed

MIB = 2**20
TELLING = [
    *(bytes([first]) + b"\xff" * 8 for first in (0xC6, 0xC9, 0xCB, 0xCF, 0xD3, 0xDB, 0xDD, 0xDF)),
    *(b"\x00", b"\x80", b"\x90", b"\xc0", b"\xc1", b"\xc3", b"\xa1\xff", b"\xd6\xff\0\0\0\0"),
    *(b"null", b"[]", b"{}", b"-1", b"1e999", b"9" * 30, b'"', b"\\ud800", b"\\u0000"),
]


@pytest.fixture(autouse=True)
def _with_the_evms_recursion_limit():
    assert "eth" in sys.modules and sys.getrecursionlimit() > 10_000


def framed(content):
    return SPEC.magic_number + len(content).to_bytes(4) + content


def mutated(data, dice):
    for _ in range(dice.choice([1, 1, 1, 2, 5])):
        at, source = dice.randrange(len(data) + 1), dice.randrange(len(data) + 1)
        piece = dice.choice([b"", dice.randbytes(1), dice.choice(TELLING), data[source:][:40]])
        data = data[:at] + piece + data[at + dice.choice([0, 1, len(piece), 33, len(data)]) :]
    return data


@pytest.mark.parametrize("name", PARSERS)
def test_only_invalid_error_escapes(name):
    (read, seeds), dice, refused = PARSERS[name], random.Random(name), 0
    read(seeds[0])
    for _ in range(6_000):
        seed = dice.choice(seeds)
        data = framed(mutated(seed[8:], dice)) if name == "block" else mutated(seed, dice)
        try:
            read(data)
        except InvalidError:
            refused += 1
    assert refused > 4_000


def test_no_change_to_a_proof_with_siblings_and_a_quorum_passes():
    read_proof(PARSERS["proof"][1][1])
    for where, document in changed(msgspec.json.decode(PARSERS["proof"][1][0])):
        # Its handover changes nothing, so the proof holds without it.
        if where != ".chain.handovers-[0]":
            with pytest.raises(InvalidError):
                read_proof(msgspec.json.encode(document))
                pytest.fail(f"{where} went unnoticed")


HOSTILE = {
    "deep arrays": b"\x91" * MIB,
    "deep maps": b"\x81\xa1a" * MIB,
    "a length that is not there": b"\xdd\xff\xff\xff\xff",
    "nested lengths that are not there": (b"\xdd" + MIB.to_bytes(4)) * 1_000 + bytes(MIB),
    "many empty arrays": b"\xdd" + MIB.to_bytes(4) + b"\x90" * MIB,
    "deep JSON": b'{"a":' * MIB,
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_memory_stays_in_proportion(kind):
    data = HOSTILE[kind]
    for read, given in (
        (read_block, framed(data)),
        (read_message, data),
        (read_message, b"\x92" + encode("blocks") + data),
        (read_proof, data),
    ):
        tracemalloc.start()
        try:
            with pytest.raises(InvalidError):
                read(given)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak < 16 * len(given) + MIB


def test_the_protocol_page_lists_every_peer_message():
    page = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
    tags = [kind.__struct_config__.tag for kind in get_args(PeerMessage)]
    assert [tag for tag in tags if f"\n| `{tag}` |" not in page] == []
