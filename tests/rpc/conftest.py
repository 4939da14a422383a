import secrets

import pytest

from langedu.sdk.contracts import connect


@pytest.fixture
def client(solo):
    with solo.client() as client:
        yield client


@pytest.fixture
def key():
    return secrets.token_bytes(32)


@pytest.fixture
def web3(client, key):
    """Signs with a new account, which the node relays for."""
    web3 = connect(client, key)
    client.add_account(web3.eth.default_account)
    return web3
