"""The node's log, for a person or for a log collector."""

import logging
from datetime import UTC, datetime

import msgspec


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": super().format(record),
        }
        return msgspec.json.encode(line).decode()


def log_to_stderr(level: int, *, as_json: bool) -> None:
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")
    handler.setFormatter(_JsonLines() if as_json else plain)
    logging.basicConfig(handlers=[handler])
    logging.getLogger("langedu").setLevel(level)
    # It quotes a malformed request, which may hold a name or a password.
    logging.getLogger("aiohttp.server").setLevel(logging.CRITICAL)
