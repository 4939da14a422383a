import uuid
from contextlib import ExitStack

import httpx
import pytest

from tests.harness import running


@pytest.fixture(scope="session")
def lrs(tmp_path_factory):
    """One node for all of this folder's tests, each of which uses names of its own."""
    with running(tmp_path_factory.mktemp("lrs"), "school") as network:
        yield network["school"]


@pytest.fixture(scope="session")
def operator(lrs):
    with lrs.client() as client:
        yield client


@pytest.fixture(scope="session")
def connect(lrs, operator):
    """Makes a tool with the scopes, and returns its HTTP client."""
    with ExitStack() as stack:

        def connect(*scopes, version="1.0.3", h5p=False):
            made = operator.add_tool(uuid.uuid4().hex, scopes, h5p)
            client = httpx.Client(
                base_url=f"{lrs.url}/xapi",
                auth=(made.username, made.password),
                headers={"X-Experience-API-Version": version},
                timeout=60,
                verify=False,  # there is no TLS here, and loading the trust store is slow
            )
            return stack.enter_context(client)

        yield connect


@pytest.fixture(scope="session")
def tool(connect):
    return connect("all")


@pytest.fixture
def name():
    return uuid.uuid4().hex
