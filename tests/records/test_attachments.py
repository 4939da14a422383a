import json
from base64 import b64encode, urlsafe_b64encode
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from hypothesis import given, settings
from hypothesis import strategies as st

from langedu.errors import InvalidError, TooLargeError
from langedu.records import multipart
from langedu.records.attachments import unpack
from langedu.records.parsing import Version, parse_statement
from langedu.records.signatures import check_signature
from tests.harness import statement

MIXED = "multipart/mixed; boundary=b"
FIRST = b"--b\r\nContent-Type: application/json\r\n\r\n{}"
HASH = b"X-Experience-API-Hash: " + sha256(b"x").hexdigest().encode()
PIECES = st.sampled_from([b"\r\n", b"\r", b"\n", b"--b", b"--", b" ", b":", b"x", FIRST, HASH])
BODIES = st.lists(PIECES | st.binary(max_size=3)).map(b"".join)


@given(st.lists(BODIES, max_size=4))
def test_joined_parts_split_into_the_same(contents):
    parts = [multipart.Part({"content-type": "a/b"}, each) for each in contents]
    assert multipart.split(*multipart.join(parts)) == parts


@settings(max_examples=400)
@given(
    st.just("b") | st.text(alphabet="b\"';=*%\r\n é", max_size=6),
    st.sampled_from(["=", "*="]),
    BODIES,
)
def test_any_body_is_unpacked_or_refused(boundary, equals, body):
    with suppress(InvalidError):
        content_type = f"multipart/mixed; boundary{equals}{boundary}"
        _, contents = unpack(content_type, FIRST + body + b"\r\n--b--")
        assert all(sha256(content).hexdigest() == sha2 for sha2, content in contents.items())


def test_a_preamble_padding_and_a_folded_header_are_read():
    folded = HASH.replace(b" ", b"\r\n ")
    body = b"hello\r\n" + FIRST + b"\r\n--b \t\r\n" + folded + b"\r\n\r\nx\r\n--b--\r\nbye"
    assert unpack(MIXED, body) == (b"{}", {sha256(b"x").hexdigest(): b"x"})


@pytest.mark.parametrize(
    "rest",
    [
        b"",
        b"\r\n--b\r\n" + HASH + b"\r\n\r\nx",
        b"\r\n--b\r\n" + HASH + b"\r\n\r\ny\r\n--b--",
        b"\r\n--b\r\n\r\nx\r\n--b--",
        b"\r\n--b\r\nContent-Transfer-Encoding: base64\r\n" + HASH + b"\r\n\r\nx\r\n--b--",
    ],
)
def test_a_cut_or_mislabelled_body_is_refused(rest):
    with pytest.raises(InvalidError):
        unpack(MIXED, FIRST + rest)


def test_the_number_of_parts_is_bounded():
    with pytest.raises(TooLargeError):
        multipart.split(MIXED, b"--b\r\n\r\n\r\n" * 10_001 + b"--b--")


SENT = statement(result={"response": "long " * 40_000})
PARSED = parse_statement(json.dumps(SENT).encode(), Version.V1)


@pytest.fixture(scope="module")
def sign():
    key = rsa.generate_private_key(65_537, 2_048)
    day, nobody = datetime(2020, 1, 1, tzinfo=UTC), x509.Name.from_rfc4514_string("CN=made up")
    certificate = x509.CertificateBuilder(nobody, nobody, key.public_key(), 1, day, day)
    der = certificate.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.DER)

    def encode(data):
        return urlsafe_b64encode(data).rstrip(b"=")

    def sign(payload, **header):
        header = {"alg": "RS256", "x5c": [b64encode(der).decode()]} | header
        signed = b".".join(encode(json.dumps(each).encode()) for each in (header, payload))
        return signed + b"." + encode(key.sign(signed, padding.PKCS1v15(), hashes.SHA256()))

    return sign


def test_a_signature_in_either_serialisation_fits_only_its_own_statement(sign):
    token = sign(SENT)
    protected, payload, signature = token.decode().split(".")
    signer = {"protected": protected, "signature": signature}
    forms = [{"payload": payload, **signer}, {"payload": payload, "signatures": [signer]}]
    other = parse_statement(json.dumps(statement()).encode(), Version.V1)
    for content in (token, sign(SENT, x5c=[]), *(json.dumps(each).encode() for each in forms)):
        check_signature(PARSED, content)
        with pytest.raises(InvalidError, match="different statement"):
            check_signature(other, content)


def test_bad_signatures_are_refused(sign):
    for content, reason in [
        (sign(SENT, alg="HS256"), "algorithm"),
        (sign(SENT, alg="RS512"), "certificate's key"),
        (sign(SENT, x5c=["AAAA"]), "valid JWS"),
        (sign(SENT, crit=7), "valid JWS"),
        (sign([]), "not a statement"),
        (sign(SENT | {"id": statement()["id"]}), "different statement"),
        (urlsafe_b64encode(b"[" * 30_000) + b".a.a", "nested"),
    ]:
        with pytest.raises(InvalidError, match=reason):
            check_signature(PARSED, content)


@settings(max_examples=200)
@given(
    st.integers(0, 1_500), st.binary(min_size=1, max_size=2) | st.sampled_from([b"A", b".", b"z"])
)
def test_a_mangled_signature_gets_a_clear_refusal(sign, at, junk):
    token = sign(statement())
    with pytest.raises(InvalidError):
        check_signature(PARSED, token[:at] + junk + token[at + len(junk) :])
