import pytest

from tests.family.world import World
from tests.harness import running


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Four validators, shared by a module whose tests each have learners of their own."""
    with running(tmp_path_factory.mktemp("family")) as devnet:
        yield (world := World(devnet))
        world.check_stores()
