import shutil
from contextlib import closing
from random import Random

import apsw
import pytest

from langedu.errors import UnavailableError
from langedu.store.votelog import MAX_EVIDENCE, VoteLog

ENTRIES = [b"a proposal", b"a prevote", b"a precommit"]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home" / "votes.db"


@pytest.fixture
def log(path):
    with closing(VoteLog.create(path)) as log:
        for entry in ENTRIES:
            log.append(7, [entry])
        yield log


def after_kill(path, name="killed"):
    """The files as a process that is killed now would leave them."""
    return shutil.copytree(path.parent, path.parent.with_name(name)) / path.name


def reopened(path):
    with closing(VoteLog.open(path)) as log:
        return log.lost, log.entries()


def test_a_new_log_is_intact_and_empty(path):
    VoteLog.create(path).close()
    assert reopened(path) == (None, [])


def test_entries_survive_a_kill(path, log):
    assert reopened(after_kill(path)) == (None, ENTRIES)


def test_a_higher_height_replaces_a_lower_and_never_the_reverse(path, log):
    log.append(9, [b"x", b"y"])
    with pytest.raises(ValueError, match="height 8"):
        log.append(8, [b"z"])
    assert reopened(after_kill(path)) == (None, [b"x", b"y"])


def test_create_never_overwrites(path, log):
    with pytest.raises(FileExistsError):
        VoteLog.create(path)
    assert log.entries() == ENTRIES


def test_the_files_are_private(path, log):
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_a_loss_is_remembered_until_the_next_append(path):
    assert reopened(path) == reopened(path) == ("missing", None)
    with closing(VoteLog.open(path)) as log:
        assert not log.intact
        log.append(3, [b"resumed"])
    assert reopened(path) == (None, [b"resumed"])


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_commits_that_sqlite_drops_in_silence_are_noticed(path, log, kept):
    copy = after_kill(path)
    wal = copy.with_name("votes.db-wal")
    data = wal.read_bytes()
    wal.write_bytes(data[: int(len(data) * kept)])
    assert reopened(copy) == reopened(copy) == ("torn", None)


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE entries SET data = x'00' WHERE id = 2",
        "DELETE FROM entries WHERE id = 3",
        "UPDATE head SET height = 1",
        "DELETE FROM head",
        "DROP TABLE entries",
    ],
)
def test_an_edited_log_is_corrupt_and_is_set_aside(path, log, edit):
    copy = after_kill(path)
    with closing(apsw.Connection(str(copy))) as db:
        db.execute(edit)
    assert reopened(copy) == ("corrupt", None)
    assert copy.with_name("votes.db.damaged").exists()


def test_no_flipped_byte_yields_other_entries(path, log):
    whole = after_kill(path)
    reopened(whole)
    data = whole.read_bytes()
    used = [position for position, byte in enumerate(data) if byte]
    outcomes = set()
    for position in {*range(16, 60), *Random(0).sample(used, 100)}:
        copy = after_kill(whole, str(position))
        copy.write_bytes(data[:position] + bytes([data[position] ^ 0x55]) + data[position + 1 :])
        with closing(VoteLog.open(copy)) as damaged:
            assert damaged.entries() in (None, ENTRIES)
            outcomes.add(damaged.intact)
            damaged.append(8, [b"still works"])
    assert False in outcomes


def test_a_full_disk_is_an_error_and_loses_nothing(path, log):
    log._db.pragma("max_page_count", log._db.pragma("page_count"))
    with pytest.raises(UnavailableError, match="free space"):
        log.append(8, [bytes(100_000)])
    log.append(7, [b"small"])
    assert reopened(after_kill(path)) == (None, [*ENTRIES, b"small"])


def test_evidence_is_kept_once_and_within_bounds(log):
    proofs = [b"proof %d" % number for number in range(MAX_EVIDENCE + 5)]
    for proof in [proofs[0], *proofs]:
        log.keep_evidence(proof)
    log.append(8, [b"x"])
    assert log.evidence() == proofs[:MAX_EVIDENCE]
