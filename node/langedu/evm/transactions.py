"""Signed Ethereum transactions: legacy (EIP-155), access-list (EIP-2930) and EIP-1559."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import rlp
from coincurve import PrivateKey, PublicKey
from coincurve.utils import GROUP_ORDER_INT
from eth_hash.auto import keccak
from rlp.sedes import Binary, CountableList, List, big_endian_int, binary

from langedu.errors import InvalidError

AccessList = tuple[tuple[bytes, tuple[bytes, ...]], ...]

_LEGACY, _ACCESS_LIST, _FEE_MARKET = 0, 1, 2
_FIRST_RLP_LIST_BYTE = 0xC0
_CALL = ("gas", "to", "value", "data")
_SIGNATURE = ("v", "r", "s")
_FIELDS = {
    _LEGACY: ("nonce", "max_fee", *_CALL, *_SIGNATURE),
    _ACCESS_LIST: ("chain_id", "nonce", "max_fee", *_CALL, "access_list", *_SIGNATURE),
    _FEE_MARKET: ("chain_id", "nonce", "tip", "max_fee", *_CALL, "access_list", *_SIGNATURE),
}
_NOT_NUMBERS = {
    "to": Binary.fixed_length(20, allow_empty=True),
    "data": binary,
    "access_list": CountableList(
        List([Binary.fixed_length(20), CountableList(Binary.fixed_length(32))])
    ),
}
_LAYOUTS = {
    kind: List([_NOT_NUMBERS.get(name, big_endian_int) for name in names])
    for kind, names in _FIELDS.items()
}


@dataclass(frozen=True)
class Transaction:
    """A well-formed transaction, signed for one chain. The fees that it offers are not charged."""

    raw: bytes = field(repr=False)
    hash: bytes
    sender: bytes
    type: int
    chain_id: int
    nonce: int
    gas: int
    to: bytes | None
    """None where the transaction creates a contract."""
    value: int
    data: bytes = field(repr=False)
    max_fee: int
    """The gas price, in the types that have one."""
    v: int
    """As sent: a typed transaction's is the parity, and a legacy one's also holds the chain id."""
    r: int
    s: int
    tip: int = 0
    access_list: AccessList = ()

    @classmethod
    def decode(cls, raw: bytes, chain_id: int) -> Self:
        kind, prefix = _type_of(raw)
        fields = _decode_fields(kind, raw.removeprefix(prefix))
        unsigned = list(fields.values())[: -len(_SIGNATURE)]
        parity = fields["v"]
        if kind == _LEGACY:
            if fields["v"] < 35:
                raise InvalidError(f"the transaction names no chain: sign it for chain {chain_id}")
            fields["chain_id"], parity = divmod(fields["v"] - 35, 2)
            unsigned += [chain_id, 0, 0]
        if fields["chain_id"] != chain_id:
            raise InvalidError(
                f"the transaction is for chain {fields['chain_id']}, and this is chain {chain_id}"
            )
        sender = _signer(keccak(prefix + rlp.encode(unsigned)), parity, fields["r"], fields["s"])
        fields["to"] = fields["to"] or None
        return cls(raw=raw, hash=keccak(raw), sender=sender, type=kind, **fields)


def sign_transaction(
    private_key: bytes, chain_id: int, nonce: int, to: bytes | None, data: bytes, gas: int
) -> bytes:
    prefix = bytes([_FEE_MARKET])
    unsigned: Sequence[object] = [chain_id, nonce, 0, 0, gas, to or b"", 0, data, []]
    signature = sign_digest(private_key, keccak(prefix + rlp.encode(unsigned)))
    r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:64])
    return prefix + bytes(rlp.encode([*unsigned, signature[64], r, s]))


def sign_digest(private_key: bytes, digest: bytes) -> bytes:
    """Return r, s and the parity."""
    return _key(private_key).sign_recoverable(digest, hasher=None)


def account_of(private_key: bytes) -> bytes:
    return _account(_key(private_key).public_key)


def _key(private_key: bytes) -> PrivateKey:
    if len(private_key) != 32 or not 0 < int.from_bytes(private_key) < GROUP_ORDER_INT:
        raise InvalidError("that is not an account's private key")
    return PrivateKey(private_key)


def _account(public_key: PublicKey) -> bytes:
    return keccak(public_key.format(compressed=False)[1:])[-20:]


def _type_of(raw: bytes) -> tuple[int, bytes]:
    if not raw or raw[0] >= _FIRST_RLP_LIST_BYTE:
        return _LEGACY, b""
    if raw[0] not in (_ACCESS_LIST, _FEE_MARKET):
        raise InvalidError(f"transactions of type {raw[0]} are not taken: send type 0, 1 or 2")
    return raw[0], raw[:1]


def _decode_fields(kind: int, payload: bytes) -> dict[str, Any]:
    layout = _LAYOUTS[kind]
    try:
        # The lazy decoder goes no deeper than the layout, where the eager one recurses at will.
        values = layout.deserialize(rlp.decode_lazy(payload))
    except (rlp.RLPException, IndexError, TypeError) as error:
        raise InvalidError("the transaction is malformed") from error
    too_wide = any(isinstance(value, int) and value >> 256 for value in values)
    if too_wide or rlp.encode(values, layout) != payload:
        raise InvalidError("the transaction is malformed")
    return dict(zip(_FIELDS[kind], values, strict=True))


def _signer(digest: bytes, parity: int, r: int, s: int) -> bytes:
    invalid = InvalidError("the transaction's signature is not valid")
    # With a high s, anyone could give a transaction a second hash (EIP-2).
    if parity > 1 or s > GROUP_ORDER_INT // 2:
        raise invalid
    signature = r.to_bytes(32) + s.to_bytes(32) + bytes([parity])
    try:
        return _account(PublicKey.from_signature_and_message(signature, digest, hasher=None))
    except ValueError as error:
        raise invalid from error
