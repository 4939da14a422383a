"""Final blocks, transactions and receipts, in the shapes that Ethereum's tools read."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from eth.constants import EMPTY_UNCLE_HASH
from eth_bloom.bloom import BloomFilter

from langedu.api.rpc.values import Block, Json, NamedBlock, from_hex, to_hex
from langedu.errors import NotFoundError
from langedu.evm.machine import NOBODY, Moment
from langedu.evm.receipts import Log, Receipt
from langedu.evm.transactions import Transaction
from langedu.ledger.blocks import Header
from langedu.ledger.encoding import ZERO_HASH, decode
from langedu.ledger.submissions import Submission
from langedu.runtime.chain import Chain

_HASH_DIGITS = len("0x") + 64


def height_of(chain: Chain, block: Block) -> int | None:
    """None for an unknown hash. A number may be past the head."""
    if isinstance(block, NamedBlock):
        block = block.block_hash or block.block_number
    if block is None or not block.startswith("0x"):
        return 0 if block == "earliest" else chain.head.height
    if len(block) < _HASH_DIGITS:
        return int(block, 16)
    named = from_hex(block)
    return 0 if named == chain.spec.genesis else chain.store.blocks.height_of(named)


class FinalBlock:
    """Block 0 stands for the chain spec, and has its hash."""

    def __init__(self, chain: Chain, height: int) -> None:
        self._chain = chain
        self.height = height

    @classmethod
    def find(cls, chain: Chain, block: Block) -> "FinalBlock | None":
        height = height_of(chain, block)
        return None if height is None or height > chain.head.height else cls(chain, height)

    @classmethod
    def named(cls, chain: Chain, block: Block) -> "FinalBlock":
        if found := cls.find(chain, block):
            return found
        raise NotFoundError(f"header not found: this node's last block is {chain.head.height}")

    @cached_property
    def _header(self) -> Header | None:
        return self._chain.store.blocks.header(self.height)

    @cached_property
    def hash(self) -> str:
        return to_hex(self._header.hash if self._header else self._chain.spec.genesis)

    @property
    def state_root(self) -> bytes:
        if self._header:
            return self._header.state_root
        return bytes(self._chain.store.db.setting("genesis state"))

    @property
    def next_moment(self) -> Moment:
        """A call runs as the next block's first transaction would, so this block is provable."""
        if self.height == self._chain.head.height:
            return self._chain.next_moment()
        return Moment(self.height + 1, self._time_ms + 1)

    @cached_property
    def receipts(self) -> list[Receipt]:
        stored = self._chain.store.contracts.receipts(range(self.height, self.height + 1))
        return [decode(receipt, Receipt) for _, _, receipt in list(stored)]

    @property
    def gas_used(self) -> int:
        return sum(receipt.gas_used for receipt in self.receipts)

    def describe(self, whole_transactions: bool) -> Json:
        header = self._header
        return {
            "number": hex(self.height),
            "hash": self.hash,
            "parentHash": to_hex(header.previous if header else ZERO_HASH),
            "timestamp": hex(self._time_ms // 1000),
            "stateRoot": to_hex(self.state_root),
            "transactionsRoot": to_hex(header.transaction_root if header else ZERO_HASH),
            "gasLimit": hex(self._chain.spec.limits.block_gas),
            "gasUsed": hex(self.gas_used),
            "logsBloom": _bloom(log for receipt in self.receipts for log in receipt.logs),
            "transactions": [
                self.transaction(slot) if whole_transactions else to_hex(receipt.transaction_hash)
                for slot, receipt in enumerate(self.receipts)
            ],
            # Tools refuse a block that lacks these, which mean nothing here.
            "receiptsRoot": to_hex(ZERO_HASH),
            "mixHash": to_hex(ZERO_HASH),
            "sha3Uncles": to_hex(EMPTY_UNCLE_HASH),
            "miner": to_hex(NOBODY),
            "nonce": to_hex(bytes(8)),
            "extraData": "0x",
            "difficulty": "0x0",
            "baseFeePerGas": "0x0",
            "uncles": [],
        }

    def transaction(self, slot: int) -> Json:
        return describe_transaction(self._decoded(slot)) | self._place(slot)

    def receipt(self, slot: int) -> Json:
        receipt, transaction = self.receipts[slot], self._decoded(slot)
        first_log = sum(len(each.logs) for each in self.receipts[:slot])
        return {
            **self._place(slot),
            "transactionHash": to_hex(receipt.transaction_hash),
            "type": hex(transaction.type),
            "from": to_hex(transaction.sender),
            "to": to_hex(transaction.to),
            "status": hex(receipt.status),
            "contractAddress": to_hex(receipt.contract_address),
            "gasUsed": hex(receipt.gas_used),
            "cumulativeGasUsed": hex(sum(each.gas_used for each in self.receipts[: slot + 1])),
            "effectiveGasPrice": "0x0",
            "logs": [self.log(slot, i, log) for i, log in enumerate(receipt.logs, first_log)],
            "logsBloom": _bloom(receipt.logs),
            **({} if receipt.status else {"revertReason": to_hex(receipt.revert_data)}),
        }

    def logs(self) -> Iterator[tuple[int, int, Log]]:
        """Each with its transaction's index and its own."""
        logs = ((slot, log) for slot, receipt in enumerate(self.receipts) for log in receipt.logs)
        return ((slot, index, log) for index, (slot, log) in enumerate(logs))

    def log(self, slot: int, index: int, log: Log) -> Json:
        return {
            **self._place(slot),
            "transactionHash": to_hex(self.receipts[slot].transaction_hash),
            "logIndex": hex(index),
            "address": to_hex(log.address),
            "topics": list(map(to_hex, log.topics)),
            "data": to_hex(log.data),
            "removed": False,
        }

    @property
    def _time_ms(self) -> int:
        return self._header.time_ms if self._header else 0

    @cached_property
    def _submissions(self) -> tuple[Submission, ...]:
        return self._chain.store.blocks.outline(self.height)[0].submissions

    def _decoded(self, slot: int) -> Transaction:
        return Transaction.decode(self._submissions[slot].transaction, self._chain.spec.chain_id)

    def _place(self, slot: int) -> Json:
        return {
            "blockHash": self.hash,
            "blockNumber": hex(self.height),
            "transactionIndex": hex(slot),
        }


def describe_transaction(transaction: Transaction) -> Json:
    """As one that is in no block yet."""
    numbers = ("type", "nonce", "gas", "value", "v", "r", "s")
    described: Json = {
        **dict.fromkeys(("blockHash", "blockNumber", "transactionIndex")),
        **{name: hex(getattr(transaction, name)) for name in numbers},
        "hash": to_hex(transaction.hash),
        "chainId": hex(transaction.chain_id),
        "from": to_hex(transaction.sender),
        "to": to_hex(transaction.to),
        "input": to_hex(transaction.data),
        "gasPrice": hex(transaction.max_fee),
    }
    if transaction.type >= 1:
        described["yParity"] = hex(transaction.v)
        described["accessList"] = [
            {"address": to_hex(account), "storageKeys": list(map(to_hex, slots))}
            for account, slots in transaction.access_list
        ]
    if transaction.type >= 2:
        described["gasPrice"] = "0x0"
        described["maxFeePerGas"] = hex(transaction.max_fee)
        described["maxPriorityFeePerGas"] = hex(transaction.tip)
    return described


def _bloom(logs: Iterable[Log]) -> str:
    items = {item for log in logs for item in (log.address, *log.topics)}
    return to_hex(int(BloomFilter.from_iterable(items)).to_bytes(256))
