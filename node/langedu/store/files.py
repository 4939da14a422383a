"""Small files that must be whole after a crash, and readable by their owner alone."""

import os
from pathlib import Path
from typing import BinaryIO

from langedu.errors import UnavailableError


def open_private(path: Path) -> BinaryIO:
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_durably(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{path.name}.draft")
    try:
        with open_private(draft) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise UnavailableError(f"cannot write {path}: {error.strerror}") from error
