"""The accounts whose transactions this node relays, and the contracts that every network has."""

import re

from eth_utils.address import is_checksum_address, is_checksum_formatted_address
from eth_utils.address import to_checksum_address as checksummed

from langedu.api.callers import Caller
from langedu.api.routing import Handlers
from langedu.errors import InvalidError, NotFoundError
from langedu.evm.artifacts import SYSTEM_CONTRACTS
from langedu.evm.transactions import account_of
from langedu.sdk.operations import Operations
from langedu.sdk.operations.accounts import Accounts, SystemContract, SystemContracts
from langedu.store.accounts import RelayedAccounts

handlers = Handlers()


@handlers.of(Operations.accounts)
async def accounts(caller: Caller) -> Accounts:
    own = account_of(caller.node.keys.node_keys.account)
    return Accounts(checksummed(own), [checksummed(each) for each in _relayed(caller).all()])


@handlers.of(Operations.add_account)
async def add_account(caller: Caller, address: str) -> Accounts:
    account = _account(address)
    if account != account_of(caller.node.keys.node_keys.account):
        _relayed(caller).add(account)
    return await accounts(caller)


@handlers.of(Operations.remove_account)
async def remove_account(caller: Caller, address: str) -> Accounts:
    account = _account(address)
    if account not in _relayed(caller):
        raise NotFoundError(f"{address} is not among the accounts that were added to this node")
    _relayed(caller).remove(account)
    return await accounts(caller)


@handlers.of(Operations.system_contracts)
async def system_contracts(caller: Caller) -> SystemContracts:
    return SystemContracts(
        [SystemContract(c.name, checksummed(c.address), c.abi) for c in SYSTEM_CONTRACTS]
    )


def _relayed(caller: Caller) -> RelayedAccounts:
    return RelayedAccounts(caller.node.store.db)


def _account(address: str) -> bytes:
    if not re.fullmatch("0x[0-9a-fA-F]{40}", address):
        raise InvalidError("an account's address is 0x and 40 hexadecimal digits")
    if is_checksum_formatted_address(address) and not is_checksum_address(address):
        raise InvalidError(f"{address} fails its checksum: look for a typing mistake")
    return bytes.fromhex(address[2:])
