"""`langedu-node account`: the accounts whose transactions this node relays."""

from typing import Annotated

from typer import Argument

from langedu.cli.console import Json, command, group, show
from langedu.cli.homes import DEFAULT_HOME, HomePath, operator_of

_EXAMPLE_ADDRESS = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"

app = group("Choose whose contract transactions this node relays.", "langedu-node account add")


@command(app, "langedu-node account add")
def add(
    address: Annotated[str | None, Argument(help="Leave it out to make a new key.")] = None,
    home: HomePath = DEFAULT_HOME,
    as_json: Json = False,
) -> None:
    """Let an account spend this member's gas. It gains none of the member's rights."""
    result, advice = {"address": address}, []
    if address is None:
        from eth_account import Account

        account = Account.create()
        address, key = account.address, account.key.to_0x_hex()
        result = {"address": address, "private_key": key}
        advice = [f"Its private key is {key}", "Keep that safe: the node has no copy."]
    operator_of(home).add_account(address)
    show(as_json, result, [f"This node now relays for {address}.", *advice])


@command(app, "langedu-node account list", "list")
def list_accounts(home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """List the accounts."""
    accounts = operator_of(home).accounts()
    show(as_json, accounts, [f"{accounts.member} (this member's own)", *accounts.authorised])


@command(app, f"langedu-node account remove {_EXAMPLE_ADDRESS}")
def remove(address: str, home: HomePath = DEFAULT_HOME, as_json: Json = False) -> None:
    """Take no more of an account's transactions."""
    accounts = operator_of(home).remove_account(address)
    show(as_json, accounts, f"This node no longer relays for {address}.")
