import pytest
import rlp
from coincurve.utils import GROUP_ORDER_INT
from eth_account import Account
from hypothesis import given
from hypothesis import strategies as st

from langedu.errors import InvalidError
from langedu.evm.transactions import Transaction, account_of, sign_transaction
from tests.evm.chain import CHAIN_ID, PARENT, Chain

KEY, TO = PARENT.keys.account, b"\x11" * 20
BASE = {"nonce": 0, "gas": 50_000, "to": TO, "data": b"\x01\x00", "chainId": CHAIN_ID}
FEES = {"maxFeePerGas": 10**11, "maxPriorityFeePerGas": 10**9}
ACCESS = {"accessList": [{"address": f"0x{TO.hex()}", "storageKeys": ["0x" + "00" * 32]}]}
KINDS = [BASE | {"gasPrice": 10**9}, BASE | ACCESS | {"gasPrice": 10**9}, BASE | ACCESS | FEES]


def signed(fields):
    return bytes(Account.sign_transaction(fields, KEY).raw_transaction)


@pytest.mark.parametrize("kind", range(3))
def test_what_tools_sign_is_decoded_and_their_fees_are_not_charged(kind):
    theirs = Account.sign_transaction(KINDS[kind], KEY)
    ours = Transaction.decode(bytes(theirs.raw_transaction), CHAIN_ID)
    assert (ours.type, ours.sender, ours.to, ours.data) == (kind, PARENT.account, TO, b"\x01\x00")
    assert (ours.hash, ours.v, ours.r, ours.s) == (theirs.hash, theirs.v, theirs.r, theirs.s)
    chain = Chain()
    (receipt,) = chain.mine(ours)
    assert (receipt.status, receipt.gas_used) == (True, 25_320 if kind else 21_020)
    assert chain.machine.balance(chain.root, PARENT.account) == 0


def test_we_sign_as_eth_account_does():
    free = BASE | {"maxFeePerGas": 0, "maxPriorityFeePerGas": 0}
    assert sign_transaction(KEY, CHAIN_ID, 0, TO, b"\x01\x00", 50_000) == signed(free)


@pytest.mark.parametrize("fields", KINDS)
def test_a_transaction_for_another_chain_is_refused(fields):
    with pytest.raises(InvalidError, match="for chain 1, and this is chain 4242"):
        Transaction.decode(signed(fields | {"chainId": 1}), CHAIN_ID)


def test_a_transaction_for_every_chain_is_refused():
    with pytest.raises(InvalidError, match="names no chain"):
        Transaction.decode(signed(KINDS[0] | {"chainId": None}), CHAIN_ID)


@pytest.mark.parametrize("kind", [0, 3, 4])
def test_other_types_are_refused(kind):
    with pytest.raises(InvalidError, match=f"type {kind}"):
        Transaction.decode(bytes([kind]) + signed(KINDS[2])[1:], CHAIN_ID)


def test_a_transaction_has_one_spelling():
    raw = signed(KINDS[2])
    *fields, parity, r, s = rlp.decode(raw[1:])
    twin = [*fields, 1 - int.from_bytes(parity), r, GROUP_ORDER_INT - int.from_bytes(s)]
    padded = [*fields, parity, b"\x00" + r, s]
    for other in (b"\x02" + rlp.encode(twin), b"\x02" + rlp.encode(padded), raw + b"\x00"):
        with pytest.raises(InvalidError):
            Transaction.decode(other, CHAIN_ID)


def test_deep_nesting_is_refused():
    nested = b"\xc0"
    for _ in range(20_000):
        nested = rlp.codec.length_prefix(len(nested), 0xC0) + nested
    with pytest.raises(InvalidError, match="malformed"):
        Transaction.decode(nested, CHAIN_ID)


@given(st.sampled_from(list(map(signed, KINDS))), st.integers(0, 200), st.binary(max_size=3))
def test_a_changed_transaction_is_refused_or_is_someone_elses(raw, at, patch):
    for changed in {raw[:at] + patch + raw[at + 1 :], raw[:at]} - {raw}:
        try:
            sender = Transaction.decode(changed, CHAIN_ID).sender
        except InvalidError:
            continue
        assert sender != PARENT.account


@given(st.lists(st.recursive(st.binary(max_size=33), st.lists, max_leaves=3), max_size=13))
def test_any_shape_is_refused_cleanly(fields):
    for prefix in (b"", b"\x01", b"\x02"):
        with pytest.raises(InvalidError):
            Transaction.decode(prefix + rlp.encode(fields), CHAIN_ID)


@pytest.mark.parametrize("key", [b"", b"\x01", bytes(32), b"\xff" * 32])
def test_a_bad_private_key_is_refused(key):
    with pytest.raises(InvalidError, match="private key"):
        account_of(key)
