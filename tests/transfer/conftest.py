import pytest

from tests.transfer.stand_in import serving


@pytest.fixture
def lrs():
    with serving() as store:
        yield store
