"""What became of a transaction."""

from langedu.ledger.encoding import Hash, Natural, Packed
from langedu.ledger.members import Account


class Log(Packed, frozen=True):
    address: Account
    topics: tuple[Hash, ...]
    data: bytes


class Receipt(Packed, frozen=True):
    transaction_hash: Hash
    status: bool
    """Whether it succeeded. One that failed changed nothing but its sender's nonce."""
    gas_used: Natural
    contract_address: Account | None
    logs: tuple[Log, ...]
    revert_data: bytes
