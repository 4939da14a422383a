"""web3.py, pointed at a node. It takes a second to import, so `langedu.sdk` leaves it out."""

from typing import NamedTuple

from eth_account import Account
from web3 import HTTPProvider, Web3
from web3.contract import Contract
from web3.middleware import SignAndSendRawMiddlewareBuilder

from langedu.errors import InvalidError
from langedu.ledger.proofs import RecordProof
from langedu.sdk.client import Client

_TIMEOUT_SECONDS = 120


class SystemContracts(NamedTuple):
    membership: Contract
    consent: Contract
    credentials: Contract


def connect(client: Client, private_key: str | bytes | None = None) -> Web3:
    """The client's node. `transact()` signs with the key, whose account the node must relay."""
    # As in `Client`, the password should not pass through a proxy set up for something else.
    settings = {"auth": client.auth, "timeout": _TIMEOUT_SECONDS, "proxies": {"http": ""}}
    web3 = Web3(HTTPProvider(f"{client.url}/rpc", settings))
    if private_key is not None:
        try:
            account = Account.from_key(private_key)
        except ValueError:
            raise InvalidError("a private key is 32 bytes, or 64 hexadecimal digits") from None
        web3.middleware_onion.inject(SignAndSendRawMiddlewareBuilder.build(account), layer=0)
        web3.eth.default_account = account.address
    return web3


def system_contracts(client: Client, web3: Web3) -> SystemContracts:
    contracts = {
        each.name.lower(): web3.eth.contract(Web3.to_checksum_address(each.address), abi=each.abi)
        for each in client.system_contracts().contracts
    }
    return SystemContracts(**contracts)


def proof_arguments(proof: RecordProof) -> tuple[bytes, tuple[object, ...]]:
    """The commitment and the struct that `LearningRecords.verify` takes. Neither holds text."""
    return proof.commitment, proof.for_contract()
