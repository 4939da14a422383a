"""web3.py, ethers, cast and the guide, with their default settings, against a real node."""

import json
import os
import re
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from web3 import HTTPProvider, Web3
from web3.exceptions import ContractCustomError, ContractLogicError

from langedu.api.rpc.methods import Methods
from langedu.errors import InvalidError
from langedu.runtime.home import Home
from langedu.sdk.contracts import connect, system_contracts
from tests.harness import command_json
from tests.rpc.tools import COLLECTIBLE, CONTRACTS, ROOT, collectible, final, foundry, needs_npm

GUIDE = (ROOT / "docs" / "contracts.md").read_text(encoding="utf-8")


def environment_of(node):
    return command_json("langedu-devnet", "env", node.name, "--dir", Path(node.home).parent)


@pytest.fixture(scope="module")
def env(solo):
    return environment_of(solo)


def run(env, *arguments, cwd=None, ok=True):
    done = subprocess.run(
        arguments, env=os.environ | env, cwd=cwd, capture_output=True, text=True, timeout=200
    )
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return (done.stdout if ok else done.stderr).strip()


def test_env_gives_one_private_key_that_is_not_the_nodes(solo, client, env):
    assert environment_of(solo) == env
    file = Path(solo.home).with_name("school.account.key")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert env["LANGEDU_PRIVATE_KEY"][2:] != Home(Path(solo.home)).keys().node_keys.account.hex()
    assert env["LANGEDU_ACCOUNT"] in client.accounts().authorised
    web3 = Web3(HTTPProvider(env["LANGEDU_RPC_URL"]))
    assert web3.is_connected()
    assert web3.eth.chain_id == int(env["LANGEDU_CHAIN_ID"])
    assert web3.eth.get_code(env["LANGEDU_CONSENT"])


def test_web3(client, web3):
    factory, me = collectible(web3), web3.eth.default_account
    deployed = final(web3, factory.constructor().transact())
    token = factory(deployed.contractAddress)
    transfers = token.events.Transfer.create_filter(from_block="latest")
    blocks = web3.eth.filter("latest")
    minted = final(web3, token.functions.mint(7).transact())

    assert minted.status == 1
    assert token.functions.ownerOf(7).call() == me
    assert token.functions.balanceOf(me).call(block_identifier=deployed.blockNumber) == 0
    assert token.functions.balanceOf(me).call(block_identifier=minted.blockHash) == 1
    assert web3.eth.get_code(token.address, deployed.blockNumber - 1) == b""
    assert [event.args.tokenId for event in transfers.get_new_entries()] == [7]
    assert transfers.get_new_entries() == []
    assert minted.blockHash in blocks.get_new_entries()
    assert web3.eth.get_logs({"fromBlock": 0, "address": token.address}) == minted.logs
    block = web3.eth.get_block(minted.blockHash, full_transactions=True)
    assert block.transactions == [web3.eth.get_transaction(minted.transactionHash)]
    assert block.parentHash == web3.eth.get_block(block.number - 1).hash
    assert web3.eth.get_block(1).parentHash == web3.eth.get_block("earliest").hash
    with web3.batch_requests() as batch:
        batch.add(token.functions.name())
        batch.add(token.functions.symbol())
        assert batch.execute() == ["Collectible", "COL"]

    with pytest.raises(ContractCustomError) as refusal:
        token.functions.mint(7).transact()
    failed = final(web3, token.functions.mint(7).transact({"gas": 200_000}))
    assert (failed.status, failed.revertReason) == (0, refusal.value.data)
    with pytest.raises(ContractLogicError):
        web3.eth.call({"to": token.address, "data": "0x"})
    assert system_contracts(client, web3).membership.functions.memberCount().call() == 1


@needs_npm
def test_ethers(env):
    script = Path(__file__).with_name("ethers.cjs")
    seen = run(env | {"NODE_PATH": str(CONTRACTS / "node_modules")}, "node", script, COLLECTIBLE)
    assert json.loads(seen) == {
        "owner": env["LANGEDU_ACCOUNT"],
        "logged": [1, 2, 3],
        "heard": 3,
        "revert": "ERC721NonexistentToken",
        "refusal": "CALL_EXCEPTION",
        "replay": "NONCE_EXPIRED",
    }


@needs_npm
def test_cast(env):
    def cast(verb, *arguments, ok=True):
        key = ("--private-key", env["LANGEDU_PRIVATE_KEY"]) if verb == "send" else ()
        url = ("--rpc-url", env["LANGEDU_RPC_URL"])
        return run({}, foundry("cast"), verb, *url, *key, *arguments, ok=ok)

    code = json.loads(COLLECTIBLE.read_text())["bytecode"]
    token = json.loads(cast("send", "--json", "--create", code))["contractAddress"]
    sender = ("--from", env["LANGEDU_ACCOUNT"])
    estimate = int(cast("estimate", *sender, token, "mint(uint256)", "5"))
    minted = json.loads(cast("send", "--json", "--confirmations", "2", token, "mint(uint256)", "5"))
    assert int(minted["gasUsed"], 16) <= estimate
    assert cast("call", token, "ownerOf(uint256)(address)", "5") == env["LANGEDU_ACCOUNT"]
    (log,) = json.loads(cast("logs", "--json", "--from-block", "0", "--address", token))
    assert log["transactionHash"] == minted["transactionHash"]
    assert json.loads(cast("tx", "--json", minted["transactionHash"]))["to"] == token
    block = json.loads(cast("block", "--json", "--full", minted["blockHash"]))
    assert block["transactions"][0]["hash"] == minted["transactionHash"]
    assert json.loads(cast("send", "--json", "--legacy", token, "mint(uint256)", "6"))["logs"]
    reason = cast("call", env["LANGEDU_CREDENTIALS"], "issue(bytes32)", f"0x{'1' * 64}", ok=False)
    assert "is not the account of a member" in reason


@needs_npm
def test_the_guide(env, web3, tmp_path):
    for name, code in re.findall(r"`([\w/.]+)`:\n\n```\w+\n(.*?)```", GUIDE, re.DOTALL):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    _, *steps = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
    folders = (foundry("forge").parent, Path(sys.executable).parent, os.environ["PATH"])
    tools = {
        "PATH": os.pathsep.join(map(str, folders)),
        "FOUNDRY_SOLC": str(CONTRACTS / "scripts" / "solc.cjs"),
        "FOUNDRY_OFFLINE": "true",
    }
    tested, awarded = (run(env | tools, "sh", "-ec", step, cwd=tmp_path) for step in steps)

    assert "3 tests passed, 0 failed" in tested
    badges, holder = re.findall("0x[0-9a-fA-F]{40}", awarded)
    (log,) = web3.eth.get_logs({"fromBlock": 0, "address": badges})
    assert log.topics[1][-20:].hex() == holder[2:].lower()
    sent = web3.eth.get_transaction(log.transactionHash).input
    assert b"example.org" not in sent


def test_the_guide_lists_every_method():
    served = {name for name in vars(Methods) if not name.startswith("_")}
    assert set(re.findall(r"`((?:eth|net|web3)_\w+)`", GUIDE)) == served


def test_connect_passes_by_a_proxy_and_refuses_a_bad_key(client, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert connect(client).is_connected()
    for bad in ("0x12", "not a key"):
        with pytest.raises(InvalidError):
            connect(client, bad)
