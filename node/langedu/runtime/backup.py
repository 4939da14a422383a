"""A home as one uncompressed ZIP file, whose checksums show damage."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import apsw

from langedu.errors import ConflictError, InvalidError, UnavailableError
from langedu.runtime.founding import claim_empty, is_own, with_keys
from langedu.runtime.home import Home, KeyFile, new_login
from langedu.store.files import open_private

_FORMAT = b"LangEdu backup 1"
_TRANSIENT = ("-wal", "-shm", "-journal", ".draft")


def back_up(
    home: Home, target: Path, *, with_secrets: bool, progress: Callable[[str], None]
) -> None:
    """The node may be running. `target` appears only once it is whole and on disk."""
    home.spec()
    if target.exists():
        raise ConflictError(f"{target} exists: choose another name")
    if target.resolve().is_relative_to(home.path.resolve()):
        raise InvalidError("a backup inside the home is lost with it: put it on another disk")
    with TemporaryDirectory(dir=target.parent, prefix=".langedu-") as scratch:
        draft = Path(scratch, "backup")
        with open_private(draft) as file:
            with ZipFile(file, "w", strict_timestamps=False) as archive:
                archive.comment = _FORMAT
                for path in _contents(home, with_secrets):
                    progress(path.name)
                    source = _snapshot(path, Path(scratch)) if path.suffix == ".db" else path
                    archive.write(source, path.relative_to(home.path))
            file.flush()
            os.fsync(file.fileno())
        draft.rename(target)
    _sync(target.parent)


def restore(home: Home, source: Path, keys: KeyFile | None) -> None:
    """Fill an empty home. It gets no vote log, so the node knows that it lost one."""
    claim_empty(home)
    with TemporaryDirectory(dir=home.path, prefix=".restoring-") as scratch:
        unpacked = Home(Path(scratch))
        _unpack(source, unpacked.path)
        if keys is None and not unpacked.key_file.exists():
            raise InvalidError(f"{source} holds no key: add --key with your copy of node.key")
        keys, member = keys or unpacked.keys(), unpacked.member()
        if not is_own(member, keys):
            raise ConflictError(f"the key is not {member.name}'s, or is older than the backup")
        unpacked.write(with_keys(member, keys.node_keys))
        unpacked.key_file.unlink(missing_ok=True)
        if not unpacked.operator_file.exists():
            unpacked.write(new_login())
        for path in unpacked.path.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
            _sync(path)
        for path in list(unpacked.path.iterdir()):
            path.replace(home.path / path.name)
    home.write(keys)


def _contents(home: Home, with_secrets: bool) -> Iterator[Path]:
    """Databases come first, so that a file which one names is there to be copied after it."""
    left_out = {home.lock_file, home.last_words, home.held}
    if not with_secrets:
        left_out |= {home.key_file, home.operator_file, home.path / home.config().tls_key}
    yield from (path for path in home.path.glob("*.db") if path != home.vote_log)
    for path in home.path.rglob("*"):
        if not (
            path in left_out
            or path.parent == home.held
            or path.name.startswith(home.vote_log.name)
            or path.name.endswith(_TRANSIENT)
            or (path.parent == home.path and path.suffix == ".db")
            or not path.is_file()
        ):
            yield path


def _snapshot(database: Path, scratch: Path) -> Path:
    copy = scratch / "snapshot"
    copy.unlink(missing_ok=True)
    try:
        with (
            closing(apsw.Connection(str(database), apsw.SQLITE_OPEN_READONLY)) as original,
            closing(apsw.Connection(str(copy))) as target,
        ):
            original.set_busy_timeout(5_000)
            with target.backup("main", original, "main") as backup:
                backup.step()  # All the pages, and so from one moment.
    except apsw.Error as error:
        raise UnavailableError(f"cannot copy {database} to {scratch.parent}: {error}") from error
    return copy


def _unpack(source: Path, folder: Path) -> None:
    try:
        with ZipFile(source) as archive:
            size = sum(each.file_size for each in archive.infolist())
            if archive.comment != _FORMAT or size > source.stat().st_size:
                raise InvalidError(f"{source} is not a backup that this version of LangEdu reads")
            if size > shutil.disk_usage(folder).free:
                raise UnavailableError(f"restoring takes {size:,} bytes: make room first")
            archive.extractall(folder)
    except (BadZipFile, EOFError, RuntimeError, UnicodeError) as error:
        raise InvalidError(f"{source} is damaged, or not a backup ({error})") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
