import pytest


@pytest.fixture
def file(tmp_path):
    """A path with no extension, since formats are recognised by content."""
    return tmp_path / "records"
