"""Signing a credential and tying it to the chain, and checking both.

The signature is W3C Data Integrity's eddsa-jcs-2022, by the member's key as a did:key.
"""

from typing import Annotated, NamedTuple

import base58
import msgspec
import rfc8785
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

from langedu.errors import InvalidError
from langedu.ledger.blocks import Header
from langedu.ledger.encoding import sha256
from langedu.ledger.proofs import Anchor, NamedMember
from langedu.ledger.spec import ChainSpec
from langedu.records.badges import Json
from langedu.records.nesting import check_nesting

_ED25519_MULTICODEC = b"\xed\x01"
# Whole IRIs need no JSON-LD context, which someone would have to host for good.
_STATUS_TYPE = "urn:langedu:CredentialsContract"
_ANCHOR = "urn:langedu:anchor"


class _Proof(msgspec.Struct, rename="camel"):
    proof_value: Annotated[str, msgspec.Meta(pattern=r"^z[1-9A-HJ-NP-Za-km-z]{64,88}\Z")]


class _Status(msgspec.Struct):
    id: str
    anchor: str | None = msgspec.field(default=None, name=_ANCHOR)


class _Secured(msgspec.Struct, rename="camel"):
    credential_status: _Status


class Anchored(NamedTuple):
    member: NamedMember
    digest: bytes
    header: Header


def did_of(signing_key: bytes) -> str:
    return f"did:key:{_multibase(_ED25519_MULTICODEC + signing_key)}"


def canonical(value: Json) -> bytes:
    try:
        return rfc8785.dumps(value)
    except rfc8785.CanonicalizationError as error:
        raise InvalidError(f"the credential has no canonical form: {error}") from error


def digest_of(claims: Json, salt: bytes) -> bytes:
    return sha256(salt + canonical(claims))


def secure(claims: Json, anchor: Anchor, key: SigningKey) -> Json:
    """Sign the claims, and each badge among them, once their digest is in a final block."""
    status = _status(anchor, digest_of(claims, bytes.fromhex(anchor.salt)))
    badges = [_sign(each | {"credentialStatus": status}, key) for each in badges_in(claims)]
    status = status | {_ANCHOR: msgspec.json.encode(anchor).decode()}
    return _sign(_with_badges(claims, badges) | {"credentialStatus": status}, key)


def check(credential: Json, spec: ChainSpec) -> Anchored:
    """All but revocation. Raises `InvalidError`, or msgspec's errors for a wrong shape."""
    anchor, digest = anchor_of(credential)
    header, member = anchor.check(spec, digest), anchor.member
    key, status = bytes.fromhex(member.signing_key), _status(anchor, digest)
    for each in (credential, *badges_in(credential)):
        _verify(each, key)
        if each.get("issuer") != {"id": did_of(key), "type": ["Profile"], "name": member.name}:
            raise InvalidError(f"it names another issuer than {member.name}, who signed it")
        if msgspec.convert(each, _Secured).credential_status.id != status["id"]:
            raise InvalidError("it points to the status of another credential")
    return Anchored(member, digest, header)


def anchor_of(credential: Json) -> tuple[Anchor, bytes]:
    """Unchecked: the anchor, and the digest that it must hold."""
    text = msgspec.convert(credential, _Secured).credential_status.anchor
    if text is None:
        raise InvalidError("it has no anchor: if it came out of a transcript, use the transcript")
    check_nesting(text.encode())
    anchor = msgspec.json.decode(text, type=Anchor)
    claims = _claims(_with_badges(credential, list(map(_claims, badges_in(credential)))))
    return anchor, digest_of(claims, bytes.fromhex(anchor.salt))


def badges_in(credential: Json) -> list[Json]:
    """Those of a transcript. A badge holds none."""
    subject = msgspec.convert(credential.get("credentialSubject"), Json)
    return msgspec.convert(subject.get("verifiableCredential", []), list[Json])


def _with_badges(credential: Json, badges: list[Json]) -> Json:
    held = {"verifiableCredential": badges} if badges else {}
    return credential | {"credentialSubject": credential["credentialSubject"] | held}


def _claims(credential: Json) -> Json:
    return _without(credential, "proof", "credentialStatus")


def _without(value: Json, *names: str) -> Json:
    return {name: each for name, each in value.items() if name not in names}


def _status(anchor: Anchor, digest: bytes) -> Json:
    name = f"urn:langedu:credential:{anchor.chain.genesis}:{anchor.member.id}:{digest.hex()}"
    return {"id": name, "type": _STATUS_TYPE}


def _proof_options(document: Json, signing_key: bytes) -> Json:
    did = did_of(signing_key)
    return {
        "@context": document.get("@context"),
        "type": "DataIntegrityProof",
        "cryptosuite": "eddsa-jcs-2022",
        "created": document.get("validFrom"),
        "verificationMethod": f"{did}#{did.removeprefix('did:key:')}",
        "proofPurpose": "assertionMethod",
    }


def _signed_bytes(document: Json, options: Json) -> bytes:
    return sha256(canonical(options)) + sha256(canonical(document))


def _sign(document: Json, key: SigningKey) -> Json:
    options = _proof_options(document, bytes(key.verify_key))
    signature = key.sign(_signed_bytes(document, options)).signature
    return document | {"proof": options | {"proofValue": _multibase(signature)}}


def _verify(credential: Json, signing_key: bytes) -> None:
    value = msgspec.convert(credential.get("proof"), _Proof).proof_value
    document = _without(credential, "proof")
    options = _proof_options(document, signing_key)
    if credential["proof"] != options | {"proofValue": value}:
        raise InvalidError("its proof is not an eddsa-jcs-2022 assertion by the member's key")
    try:
        VerifyKey(signing_key).verify(_signed_bytes(document, options), base58.b58decode(value[1:]))
    except (BadSignatureError, ValueError) as error:
        raise InvalidError("its signature does not match its content") from error


def _multibase(data: bytes) -> str:
    return f"z{base58.b58encode(data).decode()}"
