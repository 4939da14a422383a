import os
import pickle
import subprocess
import sys
from dataclasses import replace
from random import Random

import msgspec
import pytest
from eth_abi import encode as abi_encode
from eth_hash.auto import keccak

from langedu.errors import InvalidError
from langedu.evm import credentials, membership
from langedu.evm.abi import Call
from langedu.evm.machine import Machine, Receipt, RevertedError
from langedu.ledger.encoding import decode, encode, sha256
from langedu.ledger.spec import Limits
from tests.evm.chain import (
    FAMILY,
    PARENT,
    SCHOOL,
    START,
    STRANGER,
    VENUE,
    Chain,
    Person,
    compiled,
    creation_code,
)

NOWHERE = b"\x11" * 20
# Adds one to slot 0.
COUNTER = bytes.fromhex("5f546001015f55")
# Adds one to slot 0, then stops on an invalid instruction, which uses up all its gas.
BURNER = COUNTER + b"\xfe"


@pytest.fixture
def chain():
    return Chain()


def count(chain, counter):
    return int.from_bytes(chain.machine.storage_at(chain.root, counter, 0))


def test_an_empty_block_reads_nothing(chain):
    chain.storage.state_node = None
    assert chain.machine.execute(chain.root, chain.moment, []) == (chain.root, [], {})


def test_execution_leaves_storage_alone_and_old_roots_readable(chain):
    counter = chain.deploy(creation_code(COUNTER))
    old_root, nodes = chain.root, dict(chain.storage.nodes)
    transaction = chain.sign(PARENT, counter)
    execution = chain.machine.execute(chain.root, chain.moment, [transaction])
    assert chain.storage.nodes == nodes
    assert all(key == keccak(value) for key, value in execution.writes.items())
    (receipt,) = chain.mine(transaction)
    assert (chain.root, count(chain, counter)) == (execution.state_root, 1)
    assert chain.machine.storage_at(old_root, counter, 0) == bytes(32)
    assert decode(encode(receipt), Receipt) == receipt


def story():
    chain = Chain()
    token = chain.deploy(compiled("Collectible"))
    mint = keccak(b"mint(uint256)")[:4]
    receipts = chain.mine(
        *(chain.sign(SCHOOL, token, mint + (i % 3).to_bytes(32), nonce=i) for i in range(4)),
        chain.sign(VENUE, *credentials.issue(bytes(32))),
        chain.sign(FAMILY, *membership.propose_remove(4)),
    )
    assert [receipt.status for receipt in receipts] == [True, True, True, False, True, True]
    return sha256(chain.root + encode(receipts) + encode(sorted(chain.storage.nodes))).hex()


def test_another_process_comes_to_the_same_state(pytestconfig):
    code = "from tests.evm.test_machine import story; print(story())"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=pytestconfig.rootpath, env=environment, text=True
    )
    assert output.strip() == story()


def test_the_bindings_import_no_evm_and_the_machine_lowers_the_recursion_limit():
    code = (
        "import sys\n"
        "from langedu.evm import consent, credentials, membership, reverts\n"
        "print('eth' in sys.modules)\n"
        "import langedu.evm.machine, eth_account\n"
        "print(sys.getrecursionlimit())"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"12288"]


def test_a_replayed_transaction_is_refused(chain):
    transaction = chain.sign(PARENT, NOWHERE)
    with pytest.raises(InvalidError, match="repeat a nonce"):
        chain.mine(transaction, transaction)
    chain.mine(transaction)
    with pytest.raises(InvalidError, match="nonce too low"):
        chain.mine(transaction)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"chain_id": 1}, "not for chain"),
        ({"value": 1}, "no currency"),
        ({"gas": 20_999}, "intrinsic gas"),
        ({"gas": 10**9}, "gas limit"),
        ({"raw": bytes(2**17 + 1)}, "at most 131072 bytes"),
        ({"to": None, "data": bytes(49_153)}, "creation code"),
    ],
)
def test_what_no_block_can_include_is_rejected(chain, change, reason):
    bad, good = replace(chain.sign(PARENT, NOWHERE), **change), chain.sign(SCHOOL, NOWHERE)
    included, _, rejected = chain.machine.select(chain.root, chain.moment, [bad, good])
    assert (included, [transaction for transaction, _ in rejected]) == ([good], [bad])
    with pytest.raises(InvalidError, match=reason):
        chain.mine(bad)


def test_a_proposer_orders_nonces_and_lets_a_future_or_rival_one_wait(chain):
    first, second, fourth = (chain.sign(PARENT, NOWHERE, nonce=n) for n in (0, 1, 3))
    candidates = [second, fourth, first, chain.sign(PARENT, NOWHERE, b"rival", nonce=0)]
    included, _, rejected = chain.machine.select(chain.root, chain.moment, candidates)
    assert (included, rejected) == ([first, second], [])
    for block in ([second, first], [first, second, fourth]):
        with pytest.raises(InvalidError, match="nonce"):
            chain.mine(*block)


def test_a_block_is_full_by_gas_used_and_what_did_not_fit_leaves_no_trace(chain):
    counter, burner = (chain.deploy(creation_code(code)) for code in (COUNTER, BURNER))
    small = chain.sign(SCHOOL, counter)
    large = chain.sign(VENUE, burner, gas=chain.spec.limits.block_gas - 80_000)
    last = chain.sign(PARENT, counter)
    included, execution, rejected = chain.machine.select(
        chain.root, chain.moment, [small, large, last]
    )
    assert (included, rejected) == ([small, large], [])
    with pytest.raises(InvalidError, match="more gas than a block has"):
        chain.mine(small, large, last)
    assert (chain.mine(*included), chain.root) == (execution.receipts, execution.state_root)
    assert (count(chain, counter), count(chain, burner)) == (1, 0)
    assert chain.mine(last)[0].status


@pytest.mark.filterwarnings("ignore:SELFDESTRUCT")
@pytest.mark.parametrize("seed", range(8))
def test_how_transactions_are_split_into_blocks_changes_nothing(seed):
    small, whole, random = Chain(), Chain(), Random(seed)
    # Count, then: stop, fail, clear the count, call itself, create, or destroy itself.
    endings = ["", "fe", "5f5f55", "5f5f5f5f5f3061c000f1", "5f5f5ff0", "5fff"]
    codes = [COUNTER + bytes.fromhex(ending) for ending in endings]
    for chain in (small, whole):
        targets = [chain.deploy(creation_code(code)) for code in codes]
    calls = [*(Call(to, b"") for to in targets), *(Call(None, code) for code in codes)]
    senders = [Person(f"sender{i}") for i in range(25)]
    waiting = [whole.sign(sender, *random.choice(calls), gas=200_000) for sender in senders]
    expected, receipts = whole.mine(*waiting), []
    limits = Limits(block_gas=200_000)
    proposer = Machine(msgspec.structs.replace(small.spec, limits=limits), small.storage)
    while waiting:
        included, execution, _ = proposer.select(small.root, small.moment, waiting)
        receipts += small.mine(*included)
        assert small.root == execution.state_root
        waiting = waiting[len(included) :]
    assert (small.root, receipts) == (whole.root, expected)


def test_a_loop_is_stopped_and_the_block_goes_on(chain):
    loop = chain.deploy(creation_code(bytes.fromhex("5b5f56")))
    looped, after = chain.mine(chain.sign(PARENT, loop, gas=200_000), chain.sign(SCHOOL, NOWHERE))
    assert (looped.status, looped.gas_used, after.status) == (False, 200_000, True)
    assert chain.machine.nonce(chain.root, PARENT.account) == 1
    with pytest.raises(RevertedError, match="OutOfGas"):
        chain.machine.call(chain.root, chain.moment, PARENT.account, loop, b"", gas=50_000)


def test_transient_storage_ends_with_its_transaction(chain):
    # Adds one to transient slot 0, and copies that to slot 0.
    counter = chain.deploy(creation_code(bytes.fromhex("5f5c600101805f5d5f55")))
    chain.mine(chain.sign(PARENT, counter), chain.sign(SCHOOL, counter))
    assert count(chain, counter) == 1


@pytest.mark.parametrize(
    ("code", "value"),
    [("42", START), ("43", 2), ("46", 4242), ("600240", 0), ("600140", sha256(b"header 1"))],
    ids=["time", "height", "chain id", "own hash", "previous hash"],
)
def test_code_sees_its_block(chain, code, value):
    reader = chain.deploy(creation_code(bytes.fromhex(code + "5f5260205ff3")))
    assert chain.call(reader) == (value if isinstance(value, bytes) else value.to_bytes(32))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (keccak(b"Error(string)")[:4] + abi_encode(["string"], ["no `way`"]), "^no `way`$"),
        (keccak(b"Panic(uint256)")[:4] + (17).to_bytes(32), "panic code 17"),
        (keccak(b"Error(string)")[:4] + b"\xff" * 64, "its own error 0x08c379a0"),
        (keccak(b"Error(string)")[:4] + abi_encode(["bytes"], [b"\xff"]), "its own error"),
        (b"", "no reason"),
    ],
)
def test_a_revert_is_explained(chain, data, words):
    echo = chain.deploy(creation_code(bytes.fromhex("365f5f37365ffd")))
    with pytest.raises(RevertedError, match=words) as caught:
        chain.call(echo, data)
    copy = pickle.loads(pickle.dumps(caught.value))  # As when it leaves a worker process.
    assert (copy.data, str(copy)) == (data, str(caught.value))


def test_an_estimate_suffices_or_says_why_nothing_would(chain):
    for call in (Call(None, compiled("Collectible")), credentials.issue(bytes(32))):
        gas = chain.machine.estimate_gas(chain.root, chain.moment, SCHOOL.account, *call)
        (receipt,) = chain.mine(chain.sign(SCHOOL, *call, gas=gas))
        assert receipt.status
        assert gas < 2 * receipt.gas_used
    with pytest.raises(RevertedError, match=f"0x{STRANGER.account.hex()} is not the account of a"):
        chain.machine.estimate_gas(chain.root, chain.moment, STRANGER.account, *call)


def test_genesis_takes_more_founders_than_one_page_lists():
    chain = Chain(tuple(Person(f"school{i}") for i in range(70)))
    assert membership.members(chain.view) == list(chain.spec.founders.members.values())
