"""The protocol, its limits, and who may send what."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from langedu.api.rpc.endpoint import MAX_BATCH, MAX_REQUEST_BYTES
from langedu.api.rpc.methods import Methods
from langedu.api.rpc.relay import MAX_WAITING
from langedu.errors import InvalidError, NotFoundError
from langedu.evm.transactions import sign_transaction
from langedu.sdk.contracts import connect
from tests.harness import command_json, eventually, post, statement
from tests.rpc.tools import LOGGER, LOOP, NOWHERE, ask, final, request, signed

SEND = "eth_sendRawTransaction"
ADDRESS, WORD = f"0x{'ab' * 20}", f"0x{'ab' * 32}"


def test_only_the_operator_gets_in(solo, client):
    url, call = f"{solo.url}/rpc", request("eth_chainId")
    client.host_guardian("parent", "a long password")
    assert httpx.post(url, json=call).status_code == 401
    assert httpx.post(url, json=call, auth=(solo.username, "wrong")).status_code == 401
    assert httpx.post(url, json=call, auth=("parent", "a long password")).status_code == 403
    tool = client.add_tool("quiz")
    assert httpx.post(url, json=call, auth=(tool.username, tool.password)).status_code == 403
    form = {"Content-Type": "text/plain"}
    assert client.http.post("/rpc", content=json.dumps(call), headers=form).status_code == 400


@pytest.mark.parametrize(
    ("body", "code"),
    [
        pytest.param(b"[" * 200_000, -32700, id="deep"),
        pytest.param(b" " * (MAX_REQUEST_BYTES + 1), -32005, id="large"),
        (b"{", -32700),
        (b'"\xff"', -32700),
        ([], -32600),
        ([request("eth_chainId")] * (MAX_BATCH + 1), -32600),
        ({"id": 1, "method": "eth_chainId"}, -32600),
        (request("_block", "latest"), -32601),
        (request("eth_getBalance"), -32602),
        (request("eth_getBalance", "0x12"), -32602),
        (request("eth_call", {"data": "0x123"}), -32602),
        (request("eth_call", {}, "latest", {ADDRESS: {"code": "0x"}}), -32602),
        (request("eth_call", {"to": ADDRESS, "value": "0x1"}), -32000),
        (request("eth_call", {"to": ADDRESS}, "0xffffffffffffffffff"), -32000),
        (request("eth_getFilterChanges", "0x1"), -32000),
        (request("eth_getLogs", {"blockHash": WORD}), -32000),
        (request("eth_getLogs", {"fromBlock": "0x2", "toBlock": "0x1"}), -32000),
        (request(SEND, "0x1234"), -32000),
        (request(SEND, "0x" + "00" * 200_000), -32005),
    ],
)
def test_a_bad_request_gets_its_code(client, body, code):
    content = body if isinstance(body, bytes) else json.dumps(body)
    assert client.http.post("/rpc", content=content).json()["error"]["code"] == code


def test_a_batch_answers_each_call_that_has_an_id(client):
    notice = {"jsonrpc": "2.0", "method": "eth_chainId"}
    batch = [request("net_listening", call_id="a"), notice, 7, request("nothing", call_id=None)]
    answers = client.http.post("/rpc", json=batch).json()
    assert answers[0] == {"jsonrpc": "2.0", "id": "a", "result": True}
    assert [answer["error"]["code"] for answer in answers[1:]] == [-32600, -32601]
    assert client.http.post("/rpc", json=notice).status_code == 204


SCALARS = st.sampled_from(
    [None, True, -1, 2**70, "", "0x", "0x0", "0x1", f"0x{'f' * 40}", "pending", ADDRESS, WORD]
)
FIELDS = st.sampled_from(["to", "gas", "data", "fromBlock", "toBlock", "topics", "blockHash"])
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(FIELDS, SCALARS, max_size=2)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(VALUES, max_size=2))
def test_any_parameters_get_an_answer(client, params):
    batch = [request(name, *params) for name in vars(Methods) if name.startswith("eth_")]
    assert len(client.http.post("/rpc", json=batch).raise_for_status().json()) == len(batch)


def test_an_account_is_relayed_only_while_it_is_authorised(solo, client, key):
    def account(*arguments):
        return command_json("langedu-node", "account", *arguments, "--home", solo.home)

    web3 = connect(client)
    assert "account add" in ask(client, SEND, signed(web3, key))["error"]["message"]
    made = account("add")
    key = bytes.fromhex(made["private_key"][2:])
    assert made["address"] in account("list")["authorised"]
    assert final(web3, ask(client, SEND, signed(web3, key))["result"]).status == 1
    account("remove", made["address"])
    assert "account add" in ask(client, SEND, signed(web3, key))["error"]["message"]
    with pytest.raises(NotFoundError):
        client.remove_account(made["address"])
    for mistyped in ("0x12", "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAeD"):
        with pytest.raises(InvalidError):
            client.add_account(mistyped)


def test_a_gap_in_nonces_makes_no_blocks_and_can_be_filled(client, web3, key):
    chain_id, height = web3.eth.chain_id, client.status().height
    raws = [
        f"0x{sign_transaction(key, chain_id, nonce, NOWHERE, b'', 21_000).hex()}"
        for nonce in range(MAX_WAITING + 2)
    ]
    answers = client.http.post("/rpc", json=[request(SEND, raw) for raw in raws[1:-1]]).json()
    assert web3.eth.get_transaction(answers[0]["result"]).blockNumber is None
    assert ask(client, SEND, raws[1])["result"] == answers[0]["result"]
    assert ask(client, SEND, raws[-1])["error"]["code"] == -32005
    rival = signed(web3, key, data=b"rival", ahead=1)
    assert "replacement transaction underpriced" in ask(client, SEND, rival)["error"]["message"]
    assert client.status().height == height
    ask(client, SEND, raws[0])
    assert final(web3, answers[-1]["result"]).status == 1


def test_logs_are_matched_by_address_topic_and_block(client, web3):
    logger = final(web3, web3.eth.send_transaction({"data": LOGGER})).contractAddress
    a, b, c = (f"0x{n:064x}" for n in (1, 2, 3))
    first, second = (
        final(web3, web3.eth.send_transaction({"to": logger, "data": x + y[2:]}))
        for x, y in ((a, b), (b, c))
    )

    def found(**criteria):
        logs = ask(client, "eth_getLogs", {"address": [logger, ADDRESS], **criteria})["result"]
        return [log["topics"][0] for log in logs]

    assert found(fromBlock="earliest") == found(fromBlock="0x0", topics=[[a, b]]) == [a, b]
    assert found(fromBlock="0x0", topics=[None, c]) == [b]
    assert found(fromBlock="0x0", topics=[a, c]) == found(fromBlock="0x0", topics=[a, b, c]) == []
    assert found(fromBlock="0x0", address=ADDRESS) == []
    assert found(fromBlock="0x0", toBlock=hex(first.blockNumber)) == [a]
    assert found(blockHash=second.blockHash.to_0x_hex()) == [b]


def test_a_looping_call_is_stopped_while_the_node_works_on(solo, client):
    with ThreadPoolExecutor(1) as pool:
        looping = pool.submit(ask, solo.client(), "eth_call", {"data": f"0x{LOOP.hex()}"})
        post(client, statement())
        client.wait_until_final()
        assert "OutOfGas" in looping.result()["error"]["message"]


def test_calls_go_on_after_their_process_is_killed(solo, client):
    call = ("eth_call", {"to": ADDRESS})
    assert ask(client, *call)["result"] == "0x"
    (worker,) = (p for p in solo.process().children() if "langedu.api.rpc.worker" in p.cmdline())
    worker.kill()
    assert eventually(lambda: ask(client, *call).get("result")) == "0x"
