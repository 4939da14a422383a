"""Making and opening the three kinds of body: records, envelopes and public items."""

import secrets
from collections.abc import Iterator
from hashlib import sha256
from itertools import chain, repeat

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox

from langedu.errors import InvalidError
from langedu.ledger.entries import (
    PAYLOAD_OFFSET,
    RECIPIENT_BYTES,
    Kind,
    make_body,
    public_folder,
)
from langedu.ledger.packing import pack, unpack

SALT_BYTES = 16
_RECORD = Kind.RECORD
# AES-GCM takes a third of secretbox's time. A random nonce is safe for 2**32 records in one folder.
_KEY_BYTES, _NONCE_BYTES = 32, 12
_CIPHERTEXT_OFFSET = PAYLOAD_OFFSET + _NONCE_BYTES


class UnopenableError(InvalidError):
    """The key is wrong, or the body is not what its digest promises."""


def new_key() -> bytes:
    return secrets.token_bytes(_KEY_BYTES)


def randomness() -> Iterator[bytes]:
    """A nonce and a salt for each record. A system call for each would cost as much as sealing."""
    size = _NONCE_BYTES + SALT_BYTES
    for count in chain((1, 8), repeat(64)):
        pool = secrets.token_bytes(size * count)
        yield from (pool[start : start + size] for start in range(0, len(pool), size))


def seal_record(
    plaintext: bytes,
    folder: bytes,
    generation: int,
    key: bytes,
    fresh: Iterator[bytes] | None = None,
) -> bytes:
    """`fresh` is a `randomness()` that several calls share."""
    random = next(fresh or randomness())
    nonce, salt = random[:_NONCE_BYTES], random[_NONCE_BYTES:]
    payload = nonce + AESGCM(key).encrypt(nonce, salt + pack(plaintext), None)
    return make_body(sha256(salt + plaintext).digest(), _RECORD, folder, generation, payload)


def decrypt_record(body: bytes, key: bytes) -> tuple[bytes, bytes]:
    """The salt and the plaintext, as a holder of the key wrote them. The digest is unchecked."""
    nonce, ciphertext = body[PAYLOAD_OFFSET:_CIPHERTEXT_OFFSET], body[_CIPHERTEXT_OFFSET:]
    try:
        salted = AESGCM(key).decrypt(nonce, ciphertext, None)
        return salted[:SALT_BYTES], unpack(salted[SALT_BYTES:])
    except (InvalidTag, ValueError, InvalidError) as error:
        raise UnopenableError("the record does not open with its folder's key") from error


def open_salted_record(body: bytes, key: bytes) -> bytes:
    """Return the salt followed by the plaintext, which is what a proof reveals."""
    return _matching_digest(body, b"".join(decrypt_record(body, key)))


def open_record(body: bytes, key: bytes) -> bytes:
    return open_salted_record(body, key)[SALT_BYTES:]


def seal_envelope(key: bytes, folder: bytes, generation: int, recipient: bytes) -> bytes:
    salted = secrets.token_bytes(SALT_BYTES) + key
    try:
        payload = recipient + SealedBox(PublicKey(recipient)).encrypt(salted)
    except CryptoError as error:
        raise InvalidError(f"{recipient.hex()} is not an encryption key") from error
    return make_body(sha256(salted).digest(), Kind.ENVELOPE, folder, generation, payload)


def open_envelope(body: bytes, private_key: PrivateKey) -> bytes:
    try:
        salted = SealedBox(private_key).decrypt(body[PAYLOAD_OFFSET + RECIPIENT_BYTES :])
    except CryptoError as error:
        raise UnopenableError("the envelope does not open with its recipient's key") from error
    if len(salted) != SALT_BYTES + _KEY_BYTES:
        raise UnopenableError("the envelope holds no key")
    return _matching_digest(body, salted)[SALT_BYTES:]


def publish(plaintext: bytes, member: int) -> bytes:
    salted = secrets.token_bytes(SALT_BYTES) + plaintext
    return make_body(sha256(salted).digest(), Kind.PUBLIC, public_folder(member), 0, salted)


def open_public(body: bytes) -> bytes:
    return _matching_digest(body, body[PAYLOAD_OFFSET:])[SALT_BYTES:]


def _matching_digest(body: bytes, salted: bytes) -> bytes:
    if not body.startswith(sha256(salted).digest()):
        raise UnopenableError("the content does not match its digest")
    return salted
