"""Sends tools' transactions under this member's quota, and keeps those tools from hanging."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress

from langedu.errors import BusyError, ConflictError, ForbiddenError, LangEduError, UnavailableError
from langedu.evm.transactions import Transaction, account_of, sign_transaction
from langedu.ledger.keys import derive
from langedu.runtime.mempool import MAX_PER_MEMBER
from langedu.runtime.node import Node
from langedu.runtime.transacting import until
from langedu.store.accounts import RelayedAccounts

# What is held back lets the node revoke and erase, whatever a script has sent.
MAX_WAITING = MAX_PER_MEMBER - 28
RESERVED_GAS_SHARE = 0.1

HOLD_SECONDS = 5.0
CLIENT_CACHE_SECONDS = 0.26
"""ethers reuses any answer for 250 ms, so after a faster send it would repeat the nonce."""
MAX_CONFIRMATIONS = 12
CONFIRMING_SECONDS = 300.0
_POLL_SECONDS = 1.0
"""A tool that still asks for the height this long after it was told is waiting for a block."""
_PLAIN_GAS = 21_000


class Relay:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._own_account = account_of(node.keys.node_keys.account)
        self._authorised = RelayedAccounts(node.store.db)
        self._filler_key = derive(node.keys.node_keys.secret, "filler account")
        self._last_sent: tuple[bytes, float] | None = None
        self._told = (-1, 0.0)
        """The last height that a tool was told, and when it was first told."""

    def send(self, raw: bytes) -> bytes:
        node, limits = self._node, self._node.spec.limits
        node.chain.machine.check_size(raw)
        transaction = Transaction.decode(raw, node.spec.chain_id)
        sender = transaction.sender
        if sender != self._own_account and sender not in self._authorised:
            raise ForbiddenError(
                "this node does not relay for that account: its operator can run "
                f"`langedu-node account add 0x{sender.hex()}`"
            )
        if not node.is_member:
            raise UnavailableError("the network has not admitted this node yet")
        if transaction.hash in node.mempool.waiting:
            return transaction.hash
        if transaction.nonce in node.mempool.nonces_of(sender):
            # Tools know these first words.
            raise ConflictError(
                "replacement transaction underpriced: another with this nonce is waiting, "
                "and with no fees none can replace it"
            )
        gas = node.chain.allowance(node.member, node.chain.next_moment().time_ms).gas
        if gas <= limits.daily_gas * RESERVED_GAS_SHARE:
            raise UnavailableError("the rest of today's gas is kept for this node's own use")
        if len(node.mempool.of(node.member)) >= MAX_WAITING and not self._fills_gap(transaction):
            raise BusyError(f"{MAX_WAITING} of this member's transactions are waiting")
        node.submit(raw)
        self._last_sent = transaction.hash, time.monotonic()
        return transaction.hash

    async def hold(self, hashes: Collection[bytes]) -> None:
        """Give these time to become final. A tool that finds a receipt at once need not poll."""
        mempool = self._node.mempool
        sent = [mempool.waiting[each].transaction for each in hashes if each in mempool.waiting]
        due = {each.hash for each in sent if each.nonce < mempool.next_nonce(each.sender)}
        await asyncio.gather(
            until(self._node, lambda: due.isdisjoint(mempool.waiting), HOLD_SECONDS),
            asyncio.sleep(CLIENT_CACHE_SECONDS),
        )

    def height_was_asked(self) -> None:
        """An idle chain makes no blocks, so bring one about for a tool that counts them."""
        height, now = self._node.chain.head.height, time.monotonic()
        if self._told[0] != height:
            self._told = height, now
        elif now - self._told[1] >= _POLL_SECONDS and self._is_confirming(height, now):
            self._send_filler()

    def _fills_gap(self, transaction: Transaction) -> bool:
        """Those behind a missing nonce leave only once it has come."""
        later = self._node.mempool.nonces_of(transaction.sender)
        is_next = transaction.nonce == self._node.mempool.next_nonce(transaction.sender)
        return is_next and transaction.nonce < max(later, default=0)

    def _is_confirming(self, height: int, now: float) -> bool:
        if self._last_sent is None or now - self._last_sent[1] > CONFIRMING_SECONDS:
            return False
        final = self._node.store.contracts.receipt(self._last_sent[0])
        return final is not None and height - final[0] < MAX_CONFIRMATIONS

    def _send_filler(self) -> None:
        """A transaction that does nothing, from an account that has no other use."""
        node, account = self._node, account_of(self._filler_key)
        if not node.mempool.has_work():
            nonce, chain_id = node.mempool.next_nonce(account), node.spec.chain_id
            with suppress(LangEduError):
                node.submit(
                    sign_transaction(self._filler_key, chain_id, nonce, account, b"", _PLAIN_GAS)
                )
