"""A verifier written from docs/protocol.md alone. It must import nothing from langedu."""

import hashlib
import json
import struct
import tomllib

import base58
import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgpack import packb as pack
from msgpack import unpackb as unpack

LIMITS = {
    "entry_bytes": 1048576,
    "batch_bytes": 2097152,
    "block_bytes": 8388608,
    "transaction_bytes": 131072,
    "block_gas": 4000000,
    "daily_bytes": 17179869184,
    "daily_gas": 2000000000,
    "clock_skew_ms": 60000,
}
raw = bytes.fromhex


class RefusedError(Exception):
    pass


def require(condition):
    if not condition:
        raise RefusedError


def sha(data):
    return hashlib.sha256(data).digest()


def root(leaves):
    if len(leaves) < 2:
        return sha(b"\0" + leaves[0]) if leaves else sha(b"")
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return sha(b"\1" + root(leaves[:split]) + root(leaves[split:]))


def joins(branch, leaf, expected, size=None):
    index, last = branch["index"], (size or 2 ** len(branch["path"])) - 1
    require(0 <= index <= last)
    node = sha(b"\0" + leaf)
    for sibling in map(raw, branch["path"]):
        require(last)
        if index & 1 or index == last:
            node = sha(b"\1" + sibling + node)
            while not index & 1:
                index, last = index >> 1, last >> 1
        else:
            node = sha(b"\1" + node + sibling)
        index, last = index >> 1, last >> 1
    require(last == 0 and node == expected)


def ed25519(key, signature, message):
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except InvalidSignature:
        raise RefusedError from None


class Verifier:
    def __init__(self, toml):
        spec = tomllib.loads(toml)
        members = [
            [
                number,
                each["name"],
                each["role"],
                each.get("validator", True),
                raw(each["signing_key"]),
                raw(each["encryption_key"]),
                raw(each["account"][2:]),
                each.get("endpoint", ""),
            ]
            for number, each in enumerate(spec["members"], 1)
        ]
        limits = list((LIMITS | spec.get("limits", {})).values())
        self.magic = raw(spec["magic"])
        identity = [spec.get("version", 1), spec["name"], self.magic, spec.get("chain_id", 0)]
        self.genesis = sha(pack([*identity, limits, members]))
        self.members = members
        self.validators = {each[0]: each[4] for each in members if each[3]}

    def signed(self, key, signature, purpose, content):
        ed25519(key, signature, pack(["langedu", purpose, self.genesis, content]))

    def certified(self, header, round_, signatures, validators):
        signers = {member for member, _ in signatures}
        require(len(signatures) == len(signers) > 2 * len(validators) // 3)
        require(signers <= validators.keys() and header[0] == 1)
        for member, signature in signatures:
            vote = [2, header[2], round_, sha(pack(header))]
            self.signed(validators[member], signature, "vote", vote)

    def first_block(self, data):
        """Check all of block 1 that needs no EVM. Return its entries."""
        require(data[:8] == self.magic + struct.pack(">I", len(data) - 8))
        header, count, batches, submissions, erased, certificate = unpack(data[8:])
        self.certified(header, *certificate, self.validators)
        leaves = [struct.pack(">IQQII32s32s64s", *batch[1]) for batch in batches]
        for leaf, (_, fields, entries) in zip(leaves, batches, strict=True):
            self.signed(self.members[fields[0] - 1][4], leaf[92:], "batch", leaf[:92])
            commitments = [e if len(e) == 32 else sha(e[:32] + sha(e[32:])) for e in entries]
            require(root(commitments) == fields[6] and fields[2] >> 40 == fields[0])
        for _, member, transaction, signature in submissions:
            self.signed(self.members[member - 1][4], signature, "submission", transaction)
        require(header[3] == self.genesis and count == sum(batch[1][3] for batch in batches))
        require(header[6] == root(leaves))
        require(header[7] == root([pack(each) for each in submissions]))
        require(header[8] == root([struct.pack(">Q", each) for each in erased]))
        require(header[10] == root([pack([*each[:3], each[4]]) for each in self.members]))
        return [entry for batch in batches for entry in batch[2]]

    def last_header(self, chain, member):
        require(raw(chain["genesis"]) == self.genesis)
        validators, height = self.validators, 0
        for step in [*chain["handovers"], chain]:
            block = step["block"]
            header = unpack(raw(block["header"]))
            signatures = [(signer, raw(signature)) for signer, signature in block["signatures"]]
            require(header[2] > height and signatures == sorted(signatures))
            require(len(signatures) == 2 * len(validators) // 3 + 1)
            self.certified(header, block["round"], signatures, validators)
            height = header[2]
            if step is not chain:
                keys = [[number, raw(key)] for number, key in step["validators"]]
                require(sha(pack(keys)) == header[11])
                validators = dict(keys)
        leaf = pack([member["id"], member["name"], member["role"], raw(member["signing_key"])])
        joins(member["branch"], leaf, header[10])
        return header

    def record(self, proof):
        """The recorder's name, and the statement."""
        require((proof["format"], proof["version"]) == ("langedu-record-proof", 1))
        header, batch = self.last_header(proof["chain"], proof["member"]), raw(proof["batch"])
        joins(proof["batch_branch"], batch, header[6])
        digest = sha(raw(proof["salt"]) + proof["statement"].encode())
        commitment = sha(digest + raw(proof["rest_hash"]))
        joins(proof["entry_branch"], commitment, batch[60:92], int.from_bytes(batch[20:24]))
        require(int.from_bytes(batch[:4]) == proof["member"]["id"])
        return proof["member"]["name"], json.loads(proof["statement"])

    def transcript(self, credential):
        """The issuer's name, and the digest."""
        anchor = json.loads(credential["credentialStatus"]["urn:langedu:anchor"])
        member, submission = anchor["member"], raw(anchor["submission"])
        header = self.last_header(anchor["chain"], member)
        joins(anchor["submission_branch"], submission, header[7])
        claims = json.loads(json.dumps(credential))
        for each in with_badges(claims):
            del each["proof"], each["credentialStatus"]
        digest = sha(raw(anchor["salt"]) + rfc8785.dumps(claims))
        _, sender, transaction, _ = unpack(submission)
        require(sender == member["id"] and digest in transaction)
        key = raw(member["signing_key"])
        did = "did:key:z" + base58.b58encode(b"\xed\x01" + key).decode()
        status = f"urn:langedu:credential:{self.genesis.hex()}:{sender}:{digest.hex()}"
        for each in map(dict, with_badges(credential)):
            require((each["issuer"]["id"], each["issuer"]["name"]) == (did, member["name"]))
            require(each["credentialStatus"]["id"] == status)
            proof = dict(each.pop("proof"))
            signature = base58.b58decode(proof.pop("proofValue")[1:])
            ed25519(key, signature, sha(rfc8785.dumps(proof)) + sha(rfc8785.dumps(each)))
        return member["name"], digest.hex()


def with_badges(credential):
    return [credential, *credential["credentialSubject"].get("verifiableCredential", [])]
