"""A log that a peer cannot flood."""

import logging
import time

REPEAT_SECONDS = 60.0
MAX_TOPICS = 256


class QuietLog:
    """Writes about each topic once a minute at most, and about a bounded number of topics."""

    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger
        self._topics: set[object] = set()
        self._since = time.monotonic()

    def write(self, level: int, topic: object, line: str) -> None:
        now = time.monotonic()
        if now - self._since >= REPEAT_SECONDS:
            self._topics.clear()
            self._since = now
        if topic not in self._topics and len(self._topics) < MAX_TOPICS:
            self._topics.add(topic)
            self._logger.log(level, "%s", line)
