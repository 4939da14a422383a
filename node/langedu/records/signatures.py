"""Signed statements (Data 2.6). The check catches mistakes; it says nothing of who signed."""

from base64 import b64decode

import msgspec
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey
from joserfc.util import urlsafe_b64decode

from langedu.errors import InvalidError
from langedu.records.nesting import check_nesting
from langedu.records.parsing import parse_statement
from langedu.records.statements import Statement, Version
from langedu.records.storing import same_statement

SIGNATURE = "http://adlnet.gov/expapi/attachments/signature"
MAX_SIGNERS = 8

_ALGORITHMS = ("RS256", "RS384", "RS512")
_MALFORMED = (
    JoseError,
    msgspec.DecodeError,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
    TypeError,
    ValueError,
)


class _Registry(jws.JWSRegistry):
    # The library's own limits suit login tokens, not certificate chains and whole statements.
    max_header_length = 2**16
    max_payload_length = 2**21
    max_signature_length = 2**12


_REGISTRY = _Registry(algorithms=_ALGORITHMS, strict_check_header=False)


class _Header(msgspec.Struct):
    alg: str
    x5c: list[str] = []


class _Signer(msgspec.Struct):
    protected: str = ""
    signature: str = ""


class _JsonForm(_Signer, kw_only=True):
    payload: str
    signatures: list[_Signer] = []


def check_signature(statement: Statement, content: bytes) -> None:
    try:
        payload = _verified_payload(content.strip())
    except _MALFORMED as error:
        raise InvalidError(f"the signature is not a valid JWS: {str(error)[:200]}") from None
    try:
        signed = parse_statement(payload, Version.V2)
    except InvalidError as error:
        raise InvalidError(f"what was signed is not a statement: {error}") from None
    other_id = signed.id and signed.id.lower() != str(statement.id).lower()
    if other_id or not same_statement(statement, signed):
        raise InvalidError("the signature is of a different statement")


def _verified_payload(content: bytes) -> bytes:
    tokens = [content]
    if content.startswith(b"{"):
        check_nesting(content)
        form = msgspec.json.decode(content, type=_JsonForm)
        if len(form.signatures) > MAX_SIGNERS:
            raise ValueError(f"it has more than {MAX_SIGNERS} signers")
        signers = form.signatures or [form]
        tokens = [f"{s.protected}.{form.payload}.{s.signature}".encode() for s in signers]
    (payload,) = {_verify(token) for token in tokens}
    return payload


def _verify(token: bytes) -> bytes:
    # Read here first, because the library decodes JSON of any depth.
    check_nesting(header_json := urlsafe_b64decode(token.partition(b".")[0]))
    header = msgspec.json.decode(header_json, type=_Header)
    if header.alg not in _ALGORITHMS:
        raise ValueError(f"its algorithm must be one of {', '.join(_ALGORITHMS)}")
    signature = jws.extract_compact(token, registry=_REGISTRY)
    if header.x5c:
        certificate = x509.load_der_x509_certificate(b64decode(header.x5c[0]))
        key = certificate.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        if not jws.validate_compact(signature, RSAKey.import_key(key), registry=_REGISTRY):
            raise ValueError("it was not made with its certificate's key")
    return signature.payload
