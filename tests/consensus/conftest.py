import pytest

from tests.consensus.fixtures import memoised_signatures


@pytest.fixture(autouse=True)
def _quick_signatures():
    with memoised_signatures():
        yield
