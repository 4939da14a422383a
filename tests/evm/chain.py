"""A chain of contract transactions in memory, and the people on it."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from langedu.evm import consent
from langedu.evm.abi import Call
from langedu.evm.machine import Machine, Moment, RevertedError
from langedu.evm.transactions import Transaction, account_of, sign_transaction
from langedu.ledger.encoding import sha256
from langedu.ledger.keys import Keys
from langedu.ledger.members import Member, Role
from langedu.ledger.spec import ChainSpec, Founder

CHAIN_ID = 4242
START = 1_800_000_000


class Person:
    def __init__(self, name):
        self.name = name
        self.keys = Keys(sha256(name.encode()))
        self.account = account_of(self.keys.account)
        self.signing_key = bytes(self.keys.signing.verify_key)
        self.encryption_key = bytes(self.keys.encryption.public_key)
        self.guardian = consent.Guardian(self.account, self.encryption_key)

    def member(self, member_id, role=Role.SCHOOL, validator=False, endpoint=""):
        keys = (self.signing_key, self.encryption_key, self.account)
        return Member(member_id, self.name, role, validator, *keys, endpoint)


FOUNDERS = SCHOOL, FAMILY, VENUE, LIBRARY = tuple(
    map(Person, ["school", "family", "venue", "library"])
)
PARENT, STRANGER = Person("parent"), Person("stranger")


def spec_of(people):
    founders = tuple(
        Founder(
            name=person.name,
            role=list(Role)[i % len(Role)],
            endpoint=f"127.0.0.1:{9000 + i}",
            signing_key=person.signing_key.hex(),
            encryption_key=person.encryption_key.hex(),
            account=f"0x{person.account.hex()}",
        )
        for i, person in enumerate(people)
    )
    return ChainSpec(name="test", magic="4c454455", chain_id=CHAIN_ID, members=founders)


def compiled(name):
    artifact = json.loads((Path(__file__).parent / "compiled" / f"{name}.json").read_text())
    return bytes.fromhex(artifact["bytecode"][2:])


def creation_code(runtime):
    """PUSH2 size, DUP1, PUSH1 10, PUSH0, CODECOPY, PUSH0, RETURN."""
    return b"\x61" + len(runtime).to_bytes(2) + bytes.fromhex("80600a5f395ff3") + runtime


@dataclass
class Memory:
    nodes: dict = field(default_factory=dict)
    activity_roots: dict = field(default_factory=dict)

    def state_node(self, key):
        return self.nodes.get(key)

    def activity_root(self, height):
        return self.activity_roots.get(height)

    def header_hash(self, height):
        return sha256(b"header %d" % height)


@cache
def _genesis(people):
    return Machine(spec_of(people), Memory()).genesis()


class Chain:
    def __init__(self, people=FOUNDERS):
        self.spec = spec_of(people)
        self.root, _, writes = _genesis(people)
        self.storage = Memory(dict(writes))
        self.machine = Machine(self.spec, self.storage)
        self.height, self.now = 1, START

    @property
    def moment(self):
        return Moment(self.height, self.now * 1000)

    @property
    def view(self):
        return self.machine.view(self.root, self.moment)

    def sign(self, person, to, data=b"", *, nonce=None, gas=None):
        nonce = self.machine.nonce(self.root, person.account) if nonce is None else nonce
        gas = gas or self.spec.limits.block_gas
        raw = sign_transaction(person.keys.account, CHAIN_ID, nonce, to, data, gas)
        return Transaction.decode(raw, CHAIN_ID)

    def mine(self, *transactions, activity_root=None):
        self.root, receipts, writes = self.machine.execute(self.root, self.moment, transactions)
        self.storage.nodes.update(writes)
        self.storage.activity_roots[self.height] = activity_root or sha256(b"")
        self.height += 1
        return receipts

    def send(self, person, call):
        """Mine one call and return its receipts, or raise why it failed."""
        receipts = self.mine(self.sign(person, *call))
        if not receipts[0].status:
            raise RevertedError(receipts[0].revert_data)
        return receipts

    def refusal(self, person, call):
        """Mine one call, and return the name of the error with which it failed, if it did."""
        return RevertedError(self.mine(self.sign(person, *call))[0].revert_data).name

    def deploy(self, code):
        return self.send(STRANGER, Call(None, code))[0].contract_address

    def call(self, to, data=b""):
        return self.machine.call(self.root, self.moment, STRANGER.account, to, data)
