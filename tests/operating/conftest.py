import pytest

from tests.operating.machines import machines_in


@pytest.fixture
def machine(tmp_path):
    with machines_in(tmp_path) as make:
        yield make
