"""Sending a contract call, and waiting until it is final."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from langedu.errors import UnavailableError
from langedu.evm.abi import Call
from langedu.evm.machine import Receipt, RevertedError
from langedu.evm.transactions import account_of, sign_transaction
from langedu.ledger.encoding import decode
from langedu.runtime.diagnosis import problems
from langedu.runtime.node import Node

PATIENCE_SECONDS = 30.0
_LEVELLING_SECONDS = 1.0


class Final(NamedTuple):
    height: int
    receipt: Receipt


async def until(node: Node, condition: Callable[[], object], seconds: float) -> bool:
    """Wait for something that only a new block can bring about. Return whether it came."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                await node.next_block()
    return bool(condition())


async def until_outbox_is_final(node: Node, seconds: float = PATIENCE_SECONDS) -> bool:
    """Wait for what the outbox holds now, whatever is written meanwhile."""
    outbox, entries = node.store.outbox, node.store.entries
    tail = outbox.tail()
    return await until(
        node, lambda: not entries.last_position(range(outbox.span.start, tail)), seconds
    )


async def until_level(node: Node) -> None:
    """Wait for the latest block that any peer has, but briefly, since a peer may lie."""
    tip = max(node.sync.heights().values(), default=0)
    await until(node, lambda: node.chain.head.height >= tip, _LEVELLING_SECONDS)


async def catch_up(node: Node, height: int = 0) -> None:
    """A call may rest on what another node has only just done, as a claim on its invitation."""
    await _until_caught_up(node)
    await until_level(node)
    if not await until(node, lambda: node.chain.head.height >= height, PATIENCE_SECONDS / 3):
        raise _stuck(node, f"this node has not reached block {height} yet, so nothing was done")


async def until_sent_are_final(node: Node, account: bytes) -> None:
    """Wait for the account's transactions that are waiting now."""
    sent = set(node.mempool.nonces_of(account).values())
    if not await until(node, lambda: sent.isdisjoint(node.mempool.waiting), PATIENCE_SECONDS):
        raise _stuck(node, "the network has not agreed to your last request yet")


async def transact(node: Node, private_key: bytes, call: Call) -> Final:
    """Raises `RevertedError`, in the contract's own words, if the contract refuses."""
    chain, account = node.chain, account_of(private_key)
    await catch_up(node)
    # A dry run cannot see what waits, such as the grant that this call revokes.
    if not node.mempool.nonces_of(account):
        chain.machine.call(chain.head.state_root, chain.next_moment(), account, call.to, call.data)
    nonce, gas = node.mempool.next_nonce(account), chain.spec.limits.block_gas
    raw = sign_transaction(private_key, chain.spec.chain_id, nonce, call.to, call.data, gas)
    transaction = node.submit(raw)
    await until(node, lambda: transaction.hash not in node.mempool.waiting, PATIENCE_SECONDS)
    stored = node.store.contracts.receipt(transaction.hash)
    if stored is None:
        raise _stuck(node, "the network has not agreed to this yet, and may still do so")
    height, _, encoded = stored
    receipt = decode(encoded, Receipt)
    if not receipt.status:
        raise RevertedError(receipt.revert_data)
    return Final(height, receipt)


async def _until_caught_up(node: Node) -> None:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS / 3):
            while not node.is_caught_up():  # noqa: ASYNC110
                await asyncio.sleep(0.02)
    except TimeoutError:
        raise _stuck(node, "this takes the network's agreement, so nothing was done") from None


def _stuck(node: Node, outcome: str) -> UnavailableError:
    return UnavailableError("; ".join([outcome, *problems(node)]))
