"""pyarrow, which is an extra because of its size."""

from typing import Any

from langedu.errors import InvalidError


def load_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InvalidError("Parquet needs pyarrow: pip install 'langedu[parquet]'") from None
    return pyarrow
