"""Making and opening the three kinds of body: records, envelopes and public items."""

import secrets
from hashlib import sha256

from nacl.bindings import crypto_secretbox_easy, crypto_secretbox_open_easy
from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox
from nacl.secret import SecretBox

from langedu.errors import InvalidError
from langedu.ledger.entries import (
    PAYLOAD_OFFSET,
    RECIPIENT_BYTES,
    Kind,
    make_body,
    public_folder,
)

SALT_BYTES = 16
_NONCE_BYTES = SecretBox.NONCE_SIZE
_CIPHERTEXT_OFFSET = PAYLOAD_OFFSET + _NONCE_BYTES


class UnopenableError(InvalidError):
    """The key is wrong, or the body is not what its digest promises."""


def new_key() -> bytes:
    return secrets.token_bytes(SecretBox.KEY_SIZE)


def seal_record(plaintext: bytes, folder: bytes, generation: int, key: bytes) -> bytes:
    random = secrets.token_bytes(_NONCE_BYTES + SALT_BYTES)
    nonce, salted = random[:_NONCE_BYTES], random[_NONCE_BYTES:] + plaintext
    payload = nonce + crypto_secretbox_easy(salted, nonce, key)
    return make_body(sha256(salted).digest(), Kind.RECORD, folder, generation, payload)


def open_salted_record(body: bytes, key: bytes) -> bytes:
    """Return the salt followed by the plaintext, which is what a proof reveals."""
    nonce, ciphertext = body[PAYLOAD_OFFSET:_CIPHERTEXT_OFFSET], body[_CIPHERTEXT_OFFSET:]
    try:
        return _matching_digest(body, crypto_secretbox_open_easy(ciphertext, nonce, key))
    except CryptoError as error:
        raise UnopenableError("the record does not open with its folder's key") from error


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
    if len(salted) != SALT_BYTES + SecretBox.KEY_SIZE:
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
