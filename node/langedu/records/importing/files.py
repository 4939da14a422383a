"""Bytes and lines from a file, plain or gzipped, within limits."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from langedu.errors import InvalidError, TooLargeError

MAX_LINE = 8 * 2**20
HEAD_SIZE = 2**20
MAX_EXPANSION = 500
ALWAYS_ALLOWED = 64 * 2**20
CLEAR_LEAD = 1.5
"""How many times as likely an encoding must be as any that gives other letters."""


def size_limit(path: Path) -> int:
    """The most that a file may unpack to."""
    return max(ALWAYS_ALLOWED, MAX_EXPANSION * path.stat().st_size)


class Bounded(io.RawIOBase):
    """A stream that refuses to go past the size to which its file may unpack."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, path: Path) -> None:
        self._stream = stream
        self._left = size_limit(path)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._left -= len(data)
        if self._left < 0:
            raise _too_compressed()
        buffer[: len(data)] = data
        return len(data)


def _too_compressed() -> TooLargeError:
    return TooLargeError(f"it unpacks to over {MAX_EXPANSION} times its size: unpack it first")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn every failure to read a file into an error that names it."""
    try:
        if not path.is_file():
            raise InvalidError("no such file (a folder or a pipe will not do)")
        yield
    except InvalidError as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else InvalidError
        raise kind(f"{path}: {error}") from None
    except UnicodeError as error:
        raise InvalidError(
            f"{path}: cannot be read as text ({error}): give --encoding, such as cp1252"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InvalidError(f"{path}: is damaged or cut short ({error}): copy it again") from None
    except OSError as error:
        raise InvalidError(f"{path}: {error.strerror or error}") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        yield io.BufferedReader(Bounded(stream, path), 2**16)


def read_head(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(HEAD_SIZE)


def zip_members(path: Path) -> list[str]:
    """The names in a zip archive of acceptable size; none for any other file."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return []
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > size_limit(path):
            raise _too_compressed()
        return archive.namelist()


def _detect(head: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(
        head,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
        max_bytes=HEAD_SIZE,
        exclude_encodings=["utf-7"],  # ASCII with a + can pass for it, and no spreadsheet writes it
    )
    guesses.sort(key=lambda guess: _is_mac_page(guess["encoding"]))
    if (best := guesses[0]["encoding"]) is None:
        raise InvalidError("is not text, an xlsx workbook or an Anki collection")
    likely = [best]
    for guess in guesses[1:]:
        # Windows files often pass for a Mac page, so one is never taken, and must lead to count.
        lead = CLEAR_LEAD if _is_mac_page(guess["encoding"]) else 1 / CLEAR_LEAD
        if guess["encoding"] and guess["confidence"] > lead * guesses[0]["confidence"]:
            likely.append(guess["encoding"])
    if len(likely) > 1:
        _require_same_text(head, likely)
    return best


def _is_mac_page(encoding: str | None) -> bool:
    return (encoding or "").lower().startswith("mac")


def _require_same_text(head: bytes, encodings: list[str]) -> None:
    def spellings(cell: bytes) -> int:
        return len({cell.decode(name, "replace") for name in encodings})

    cells = dict.fromkeys(re.findall(rb'[^\r\n\t,;"]+', head))
    cell = max((each for each in cells if not each.isascii()), key=spellings, default=b"")
    if spellings(cell) > 1:
        readings: dict[str, str] = {}
        for name in ("Windows-1252", *encodings):
            readings.setdefault(cell.decode(name, "replace"), name)
        choices = (f"{text[:60]!r} with --encoding {name}" for text, name in readings.items())
        raise InvalidError(
            f"its encoding is in doubt: one cell reads {', '.join(choices)}. "
            "Give the right one, or save the file as UTF-8"
        )


class TextFile:
    """A text file that can be read more than once."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        head = read_head(path)
        found = encoding or _detect(head)
        self.encoding = "utf-8" if found == "ascii" else found
        try:
            self.head = head.decode(self.encoding, "replace").lstrip("\ufeff")
        except LookupError:
            raise InvalidError(f"--encoding {found} is unknown: try utf-8 or cp1252") from None

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        with open_bytes(self.path) as stream:
            yield io.TextIOWrapper(stream, self.encoding, newline="")

    def lines(self) -> Iterator[str]:
        with self.open() as text:
            number = 0
            while line := text.readline(MAX_LINE):
                number += 1
                if len(line) == MAX_LINE:
                    raise TooLargeError(f"line {number} is over {MAX_LINE >> 20} MiB long")
                yield line.lstrip("\ufeff")
