import hashlib

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from langedu.errors import InvalidError
from langedu.ledger.packing import VOCABULARY, pack, unpack

STATEMENT = b'{"verb":{"id":"http://adlnet.gov/expapi/verbs/completed","display":{"en-US":"did"}}}'


@given(st.binary(max_size=300), st.integers(0, 500))
def test_what_is_packed_unpacks(piece, repeats):
    assert unpack(pack(piece * repeats)) == piece * repeats


def test_a_statement_shrinks():
    assert len(pack(STATEMENT)) < len(STATEMENT) * 2 / 3


def test_the_vocabulary_is_the_one_that_stored_records_use():
    pinned = "eeff7de93148bc5c1267ee79a5db8c53752fcf4a9eba069d9ef980baafcd9f1c"
    assert hashlib.sha256(VOCABULARY).hexdigest() == pinned


def test_a_bomb_is_refused_unopened():
    with pytest.raises(InvalidError, match="not allowed"):
        unpack(b"\x01" + zstandard.compress(bytes(10**7)))


@given(st.data())
def test_damage_is_refused_or_harmless(data):
    packed = bytearray(pack(STATEMENT))
    packed[data.draw(st.integers(0, len(packed) - 1))] = data.draw(st.integers(0, 255))
    try:
        assert len(unpack(bytes(packed))) <= 16 * len(packed)
    except InvalidError as error:
        assert "record" in str(error)
