"""Limits that would take a real node long to reach."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from langedu.api.rpc import logs, simulator
from langedu.api.rpc.values import Criteria
from langedu.api.rpc.worker import Job, Setup
from langedu.errors import BusyError, TooLargeError
from langedu.evm.machine import NOBODY
from langedu.evm.receipts import Log, Receipt
from langedu.ledger.encoding import encode, sha256
from langedu.ledger.spec import Limits
from langedu.sdk.contracts import connect
from langedu.store.blocks import Blocks, ContractState
from langedu.store.database import Database
from tests.evm.chain import Chain
from tests.harness import eventually, post, running, statement
from tests.rpc.tools import LOOP, NOWHERE, ask, final, signed


@pytest.fixture
def chain(tmp_path):
    """Ten blocks, of which the even ones have a transaction that logs once."""
    db = Database(tmp_path / "chain.db")
    blocks = Blocks(db)
    contracts = ContractState(db, blocks)
    for height in range(2, 11, 2):
        receipt = Receipt(sha256(bytes([height])), True, 1, None, (Log(NOBODY, (), b"12"),), b"")
        contracts.add(height, {}, [(receipt.transaction_hash, encode(receipt))])
    store = SimpleNamespace(db=db, blocks=blocks, contracts=contracts)
    return SimpleNamespace(store=store, head=SimpleNamespace(height=10), spec=Chain().spec)


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_TRANSACTIONS", 2), ("MAX_LOGS", 2), ("MAX_LOG_BYTES", 4)]
)
async def test_a_long_search_names_what_fits_and_a_filter_goes_on(chain, monkeypatch, limit, value):
    monkeypatch.setattr(logs, limit, value)
    with pytest.raises(TooLargeError, match=r"\[0x0, 0x5\]"):
        await logs.Search(chain, Criteria("earliest")).everything()
    assert len(await logs.Search(chain, Criteria("0x0", "0x5")).everything()) == 2

    filters, chain.head.height = logs.Filters(chain), 0
    key = filters.add(logs.Search(chain, Criteria()))
    chain.head.height = 10
    polls = [[log["blockNumber"] for log in await filters.changes(key)] for _ in range(4)]
    assert polls == [["0x2", "0x4"], ["0x6", "0x8"], ["0xa"], []]


def test_idle_filters_make_room(chain, monkeypatch):
    filters = logs.Filters(chain)
    first, *_ = (filters.add(None) for _ in range(logs.MAX_FILTERS))
    with pytest.raises(BusyError):
        filters.add(None)
    monkeypatch.setattr(logs, "FILTER_SECONDS", -1)
    filters.add(None)
    assert not filters.remove(first)


async def test_calls_past_the_queue_are_refused_and_none_holds_the_log(chain, tmp_path):
    genesis = Chain()
    chain.store.contracts.add(0, genesis.storage.nodes, ())
    runner = simulator.Simulator(Setup(str(tmp_path / "chain.db"), genesis.spec))
    job = Job(genesis.root, genesis.moment, NOBODY, NOWHERE, b"", None, (), estimate=True)
    calls = (runner.run(job) for _ in range(simulator.MAX_WAITING + 1))
    *answered, refused = await asyncio.gather(*calls, return_exceptions=True)
    assert chain.store.db.scrub()
    await runner.stop()
    assert {result.gas for result in answered} == {31_500}
    assert isinstance(refused, BusyError)


def test_a_script_cannot_spend_the_gas_that_erasure_needs(tmp_path, key):
    limits = Limits(daily_gas=1_000_000)
    with running(tmp_path, "school", limits=limits) as network:
        client = network["school"].client()
        web3 = connect(client, key)
        client.add_account(web3.eth.default_account)
        looping = signed(web3, key, None, LOOP, gas=900_000)
        final(web3, ask(client, "eth_sendRawTransaction", looping)["result"])
        assert ask(client, "eth_sendRawTransaction", signed(web3, key))["error"]["code"] == -32002
        post(client, statement("ana"))
        client.wait_until_final()
        client.erase("ana@example.org")
        assert client.http.get("/xapi/statements").json()["statements"] == []


def test_the_worker_ends_when_its_node_is_killed(tmp_path):
    with running(tmp_path, "school") as network:
        ask(network["school"].client(), "eth_call", {})
        (worker,) = network["school"].process().children()
    with suppress(psutil.NoSuchProcess):
        eventually(lambda: worker.status() == psutil.STATUS_ZOMBIE)
