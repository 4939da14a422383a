"""The node's log, for a person or for a log collector."""

import logging
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime

import apsw
import msgspec


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool, debug: bool) -> None:
        super().__init__()
        self._as_json, self._debug = as_json, debug

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if record.exc_info and (error := record.exc_info[1]):
            lines = traceback.format_exception(error) if self._debug else _without_values(error)
            message += "\n" + "".join(lines).rstrip()
        if not self._as_json:
            return f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
        }
        return msgspec.json.encode(line).decode()


def _without_values(error: BaseException) -> Iterator[str]:
    """Where it failed. An exception's message often quotes its input, which may be a name."""
    for cause in error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]:
        if cause:
            yield from _without_values(cause)
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    detail = error if isinstance(error, OSError | apsw.Error) else "(--debug shows the message)"
    yield f"{type(error).__name__}: {detail}\n"


def log_to_stderr(level: int, *, as_json: bool, debug: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=as_json, debug=debug))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("langedu").setLevel(level)
    # It quotes a malformed request, which may hold a name or a password.
    logging.getLogger("aiohttp.server").setLevel(logging.CRITICAL)
