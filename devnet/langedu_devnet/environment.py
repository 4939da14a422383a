"""What `langedu-devnet env` prints."""

import secrets
from pathlib import Path
from urllib.parse import quote

from eth_utils.address import to_checksum_address

from langedu.evm.artifacts import SYSTEM_CONTRACTS, solidity_sources
from langedu.evm.transactions import account_of
from langedu.runtime.home import Home
from langedu.store.files import write_durably
from langedu_devnet.network import NodeInfo


def environment(node: NodeInfo) -> dict[str, str]:
    """The key is authorised on the way, if the node is running."""
    client, key = node.client(), _developer_key(node)
    account = to_checksum_address(account_of(key))
    if node.process():
        client.add_account(account)
    login = ":".join(quote(part, safe="") for part in client.auth)
    return {
        **client.environment(),
        "LANGEDU_RPC_URL": f"{node.url.replace('://', f'://{login}@', 1)}/rpc",
        "LANGEDU_CHAIN_ID": str(Home(Path(node.home)).spec().chain_id),
        "LANGEDU_ACCOUNT": account,
        "LANGEDU_PRIVATE_KEY": f"0x{key.hex()}",
        **{f"LANGEDU_{c.name.upper()}": to_checksum_address(c.address) for c in SYSTEM_CONTRACTS},
        "LANGEDU_SOLIDITY": str(solidity_sources()),
    }


def _developer_key(node: NodeInfo) -> bytes:
    """One for each node, so that scripts on two nodes never race for a nonce."""
    file = Path(node.home).with_name(f"{node.name}.account.key")
    if not file.exists():
        write_durably(file, secrets.token_hex(32).encode())
    return bytes.fromhex(file.read_text())
