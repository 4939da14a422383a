"""The wall clock, in the units of each format."""

import time


def now_us() -> int:
    return time.time_ns() // 1_000


def now_ms() -> int:
    return now_us() // 1_000
