from pathlib import Path

import pytest
from hypothesis import settings

from tests.harness import running

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real data sets that may lie beside the checkout. Their licences keep them out of it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data sets are not beside the checkout")
    return folder


@pytest.fixture
def devnet(tmp_path):
    """Four validators: school, family, venue and community."""
    with running(tmp_path / "devnet") as network:
        yield network


@pytest.fixture(scope="module")
def solo(tmp_path_factory):
    """The one node of a one-validator network, shared by a module's tests."""
    with running(tmp_path_factory.mktemp("solo"), "school") as network:
        yield network["school"]
