"""Ethereum's methods, each under its own name. A signature says which parameters it takes."""

# ruff: noqa: N802

from importlib.metadata import version
from typing import Annotated

from msgspec import Meta

from langedu.api.rpc.blocks import FinalBlock, describe_transaction
from langedu.api.rpc.logs import Filters, Search
from langedu.api.rpc.relay import Relay
from langedu.api.rpc.simulator import Simulator
from langedu.api.rpc.values import (
    Address,
    Block,
    Criteria,
    Data,
    Hash,
    Json,
    Message,
    Quantity,
    Tag,
    from_hex,
    to_hex,
)
from langedu.api.rpc.worker import Job, Result
from langedu.errors import InvalidError
from langedu.evm.machine import NOBODY
from langedu.runtime.node import Node

MAX_FEE_HISTORY = 128


class Methods:
    def __init__(self, node: Node, relay: Relay, simulator: Simulator) -> None:
        self._node = node
        self._chain = node.chain
        self._relay = relay
        self._simulator = simulator
        self._filters = Filters(node.chain)

    async def web3_clientVersion(self) -> str:
        return f"LangEdu/v{version('langedu')}"

    async def net_version(self) -> str:
        return str(self._chain.spec.chain_id)

    async def net_listening(self) -> bool:
        return True

    async def net_peerCount(self) -> str:
        return hex(len(self._node.peers.connected))

    async def eth_chainId(self) -> str:
        return hex(self._chain.spec.chain_id)

    async def eth_syncing(self) -> Json | bool:
        if self._node.is_caught_up():
            return False
        height = hex(self._chain.head.height)
        return {"startingBlock": "0x0", "currentBlock": height, "highestBlock": height}

    async def eth_accounts(self) -> list[str]:
        return []

    async def eth_gasPrice(self) -> str:
        return "0x0"

    async def eth_maxPriorityFeePerGas(self) -> str:
        return "0x0"

    async def eth_feeHistory(
        self,
        count: Quantity | Annotated[int, Meta(ge=0)],
        newest: Tag,
        percentiles: Annotated[list[float], Meta(max_length=100)] | None = None,
    ) -> Json:
        wanted = min(count if isinstance(count, int) else int(count, 16), MAX_FEE_HISTORY)
        end = self._block(newest).height + 1
        heights, limit = range(max(end - wanted, 0), end), self._chain.spec.limits.block_gas
        return {
            "oldestBlock": hex(heights.start),
            "baseFeePerGas": ["0x0"] * (len(heights) + 1),
            "gasUsedRatio": [FinalBlock(self._chain, each).gas_used / limit for each in heights],
            "reward": [["0x0"] * len(percentiles or ())] * len(heights),
        }

    async def eth_blockNumber(self) -> str:
        self._relay.height_was_asked()
        return hex(self._chain.head.height)

    async def eth_getBlockByNumber(self, block: Tag, whole: bool = False) -> Json | None:
        found = FinalBlock.find(self._chain, block)
        return found.describe(whole) if found else None

    async def eth_getBlockByHash(self, block: Hash, whole: bool = False) -> Json | None:
        return await self.eth_getBlockByNumber(block, whole)

    async def eth_getBlockTransactionCountByNumber(self, block: Tag) -> str | None:
        found = FinalBlock.find(self._chain, block)
        return hex(len(found.receipts)) if found else None

    async def eth_getBlockTransactionCountByHash(self, block: Hash) -> str | None:
        return await self.eth_getBlockTransactionCountByNumber(block)

    async def eth_getBlockReceipts(self, block: Block) -> list[Json] | None:
        found = FinalBlock.find(self._chain, block)
        return list(map(found.receipt, range(len(found.receipts)))) if found else None

    async def eth_getTransactionByBlockNumberAndIndex(
        self, block: Tag, index: Quantity
    ) -> Json | None:
        found, slot = FinalBlock.find(self._chain, block), int(index, 16)
        return found.transaction(slot) if found and slot < len(found.receipts) else None

    async def eth_getTransactionByBlockHashAndIndex(
        self, block: Hash, index: Quantity
    ) -> Json | None:
        return await self.eth_getTransactionByBlockNumberAndIndex(block, index)

    async def eth_getTransactionByHash(self, transaction: Hash) -> Json | None:
        if stored := self._chain.store.contracts.receipt(from_hex(transaction)):
            return FinalBlock(self._chain, stored[0]).transaction(stored[1])
        waiting = self._node.mempool.waiting.get(from_hex(transaction))
        return describe_transaction(waiting.transaction) if waiting else None

    async def eth_getTransactionReceipt(self, transaction: Hash) -> Json | None:
        stored = self._chain.store.contracts.receipt(from_hex(transaction))
        return FinalBlock(self._chain, stored[0]).receipt(stored[1]) if stored else None

    async def eth_getTransactionCount(self, account: Address, block: Block = None) -> str:
        if block == "pending":
            return hex(self._node.mempool.next_nonce(from_hex(account)))
        return hex(self._chain.machine.nonce(self._block(block).state_root, from_hex(account)))

    async def eth_getBalance(self, account: Address, block: Block = None) -> str:
        return hex(self._chain.machine.balance(self._block(block).state_root, from_hex(account)))

    async def eth_getCode(self, account: Address, block: Block = None) -> str:
        return to_hex(self._chain.machine.code(self._block(block).state_root, from_hex(account)))

    async def eth_getStorageAt(self, account: Address, slot: Quantity, block: Block = None) -> str:
        root = self._block(block).state_root
        return to_hex(self._chain.machine.storage_at(root, from_hex(account), int(slot, 16)))

    async def eth_call(self, message: Message, block: Block = None) -> str:
        return to_hex((await self._simulate(message, block, estimate=False)).output)

    async def eth_estimateGas(self, message: Message, block: Block = None) -> str:
        return hex((await self._simulate(message, block, estimate=True)).gas)

    async def eth_sendRawTransaction(self, transaction: Data) -> str:
        return to_hex(self._relay.send(from_hex(transaction)))

    async def eth_sendTransaction(self, message: Message) -> str:
        raise InvalidError(
            "unknown account: this node signs for nobody, so sign the transaction yourself "
            "and use eth_sendRawTransaction"
        )

    async def eth_getLogs(self, criteria: Criteria) -> list[Json]:
        return await Search(self._chain, criteria).everything()

    async def eth_newFilter(self, criteria: Criteria) -> str:
        return hex(self._filters.add(Search(self._chain, criteria)))

    async def eth_newBlockFilter(self) -> str:
        return hex(self._filters.add(None))

    async def eth_getFilterChanges(self, key: Quantity) -> list[Json] | list[str]:
        return await self._filters.changes(int(key, 16))

    async def eth_getFilterLogs(self, key: Quantity) -> list[Json]:
        return await self._filters.everything(int(key, 16))

    async def eth_uninstallFilter(self, key: Quantity) -> bool:
        return self._filters.remove(int(key, 16))

    def _block(self, block: Block) -> FinalBlock:
        return FinalBlock.named(self._chain, block)

    async def _simulate(self, message: Message, block: Block, *, estimate: bool) -> Result:
        if int(message.value or "0x0", 16):
            raise InvalidError("this chain has no currency: send a value of zero")
        if message.input and message.data and message.input.lower() != message.data.lower():
            raise InvalidError("`input` and `data` differ: give only one")
        after = self._block(block)
        job = Job(
            root=after.state_root,
            moment=after.next_moment,
            sender=from_hex(message.sender) if message.sender else NOBODY,
            to=from_hex(message.to) if message.to else None,
            data=from_hex(message.input or message.data or "0x"),
            gas=int(message.gas, 16) if message.gas else None,
            access_list=tuple(
                (from_hex(each.address), tuple(map(from_hex, each.storage_keys)))
                for each in message.access_list or ()
            ),
            estimate=estimate,
        )
        return await self._simulator.run(job)
