"""The accounts whose transactions this node relays, and the contracts that every network has."""

from typing import Annotated, Any

from msgspec import Meta

from langedu.sdk.models import Model
from langedu.sdk.operation import operation

Address = Annotated[str, Meta(max_length=64, description="0x and 40 hexadecimal digits.")]


class Accounts(Model, frozen=True):
    member: str
    """The node's own account, which is always relayed."""
    authorised: list[str]


class SystemContract(Model, frozen=True):
    name: str
    address: str
    abi: list[dict[str, Any]]


class SystemContracts(Model, frozen=True):
    contracts: list[SystemContract]


class AccountsOperations:
    @operation("GET", "accounts")
    def accounts(self) -> Accounts:
        """The accounts whose transactions /rpc takes."""

    @operation("PUT", "accounts/{address}")
    def add_account(self, address: Address) -> Accounts:
        """Let an account spend this member's gas. It gains none of the member's rights."""

    @operation("DELETE", "accounts/{address}")
    def remove_account(self, address: Address) -> Accounts:
        """Take no more of an account's transactions."""

    @operation("GET", "contracts")
    def system_contracts(self) -> SystemContracts:
        """The address and ABI of Membership, Consent and Credentials."""
