from hashlib import blake2b

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from nacl.public import SealedBox

from langedu.errors import InvalidError
from langedu.ledger import sealing
from langedu.ledger.encoding import sha256
from langedu.ledger.entries import Kind, check_body, commitment_of, label_of, new_folder
from langedu.ledger.packing import unpack
from langedu.ledger.sealing import UnopenableError
from tests.ledger.samples import FOLDER_KEY, KEYS

FOLDER, READER = new_folder(3), KEYS[2].encryption
SECRET = b"a made-up secret of thirty-two b"
KINDS = {
    Kind.RECORD: (
        lambda: sealing.seal_record(SECRET, FOLDER, 5, FOLDER_KEY),
        lambda body: sealing.open_record(body, FOLDER_KEY),
    ),
    Kind.ENVELOPE: (
        lambda: sealing.seal_envelope(SECRET, FOLDER, 5, bytes(READER.public_key)),
        lambda body: sealing.open_envelope(body, READER),
    ),
    Kind.PUBLIC: (lambda: sealing.publish(SECRET, 3), sealing.open_public),
}


def flipped(body, at):
    return body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :]


@pytest.mark.parametrize("kind", Kind)
def test_a_body_opens_and_two_of_one_plaintext_have_nothing_in_common(kind):
    seal, unseal = KINDS[kind]
    body, again = seal(), seal()
    check_body(body, 3)
    assert (unseal(body), label_of(body).kind) == (SECRET, kind)
    assert (SECRET in body) == (kind == Kind.PUBLIC)
    assert label_of(body).digest not in (label_of(again).digest, sha256(SECRET))


@pytest.mark.parametrize("kind", Kind)
def test_any_change_to_a_body_shows(kind):
    seal, unseal = KINDS[kind]
    body = seal()
    assert commitment_of(body) not in {commitment_of(flipped(body, at)) for at in range(len(body))}
    content = range(93 if kind == Kind.ENVELOPE else 61, len(body))
    for spoiled in [flipped(body, at) for at in (*range(32), *content)] + [
        body[:at] for at in content
    ]:
        with pytest.raises(UnopenableError):
            unseal(spoiled)


def test_the_wrong_key_opens_nothing():
    with pytest.raises(UnopenableError):
        sealing.open_record(KINDS[Kind.RECORD][0](), sealing.new_key())
    with pytest.raises(UnopenableError):
        sealing.open_envelope(KINDS[Kind.ENVELOPE][0](), KEYS[1].encryption)


def test_an_envelope_needs_a_real_recipient_and_a_whole_key():
    with pytest.raises(InvalidError, match="not an encryption key"):
        sealing.seal_envelope(SECRET, FOLDER, 0, bytes(32))
    short = sealing.seal_envelope(b"short", FOLDER, 0, bytes(READER.public_key))
    with pytest.raises(UnopenableError, match="holds no key"):
        sealing.open_envelope(short, READER)


def test_bodies_and_keys_are_as_the_protocol_page_says():
    record, envelope = KINDS[Kind.RECORD][0](), KINDS[Kind.ENVELOPE][0]()
    packed = AESGCM(FOLDER_KEY).decrypt(record[61:73], record[73:], None)
    salted = packed[:16] + unpack(packed[16:])
    assert salted[16:] == SECRET
    assert record[:61] == sha256(salted) + b"\1" + FOLDER + (5).to_bytes(8)
    assert envelope[61:93] == bytes(READER.public_key)
    assert SealedBox(READER).decrypt(envelope[93:])[16:] == SECRET
    keys = KEYS[1]
    for word in ("signing", "encryption", "account"):
        derived = blake2b(word.encode(), key=keys.secret, person=b"langedu", digest_size=32)
        assert bytes(getattr(keys, word)) == derived.digest()
    assert repr(keys) == "Keys()"
