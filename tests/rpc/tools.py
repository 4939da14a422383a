"""Contracts and clients for the tests of /rpc."""

import json
from pathlib import Path

import pytest

from langedu.evm.transactions import sign_transaction
from tests.evm.chain import creation_code

ROOT = Path(__file__).parents[2]
CONTRACTS = ROOT / "contracts"
COLLECTIBLE = ROOT / "tests" / "evm" / "compiled" / "Collectible.json"
NOWHERE = bytes(19) + b"\xff"
# JUMPDEST, PUSH0, JUMP.
LOOP = bytes.fromhex("5b5f56")
# Logs once, with the first two words of its input as topics.
LOGGER = creation_code(bytes.fromhex("6020355f355f5fa2"))

needs_npm = pytest.mark.skipif(
    not (CONTRACTS / "node_modules").is_dir(), reason="run `npm ci` in contracts/ first"
)


def foundry(name):
    """The platform's own binary, since npm's launcher hides a failure."""
    return next((CONTRACTS / "node_modules" / "@foundry-rs").glob(f"{name}-*/bin/{name}"))


def collectible(web3):
    artifact = json.loads(COLLECTIBLE.read_text())
    return web3.eth.contract(abi=artifact["abi"], bytecode=artifact["bytecode"])


def request(method, *params, call_id=1):
    return {"jsonrpc": "2.0", "id": call_id, "method": method, "params": params}


def ask(client, method, *params):
    """The whole answer, with its result or its error."""
    return client.http.post("/rpc", json=request(method, *params)).raise_for_status().json()


def signed(web3, key, to=NOWHERE, data=b"", *, ahead=0, chain_id=None, gas=1_000_000):
    nonce = web3.eth.get_transaction_count(web3.eth.account.from_key(key).address, "pending")
    raw = sign_transaction(key, chain_id or web3.eth.chain_id, nonce + ahead, to, data, gas)
    return f"0x{raw.hex()}"


def final(web3, transaction_hash):
    return web3.eth.wait_for_transaction_receipt(transaction_hash, timeout=200)
