"""What a node holds, read from its files and asked of it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import apsw
import numpy as np

from langedu.errors import LangEduError, NotFoundError
from langedu.ledger.entries import Kind, label_of, owner_of, recipient_of
from langedu.ledger.sealing import UnopenableError, open_envelope, open_record
from langedu.records.parsing import load_statement
from langedu.runtime.home import Home, KeyFile
from langedu.runtime.identity import open_store
from langedu.runtime.reading import folders_about, require_learner
from langedu.runtime.verify import verify
from langedu.sdk.client import Client
from langedu.store.store import Store
from langedu_devnet.chaos.journal import DOMAIN, Learner
from langedu_devnet.network import NodeInfo

_PIECE_BYTES = 8


@dataclass
class Evidence:
    hashes: list[bytes] = field(default_factory=list)
    """Of every final block."""
    opened: Counter[str] = field(default_factory=Counter)
    """How many final entries that its keys open hold each record. Its index would hide a double."""
    served: Counter[str] = field(default_factory=Counter)
    remains: dict[bytes, str] = field(default_factory=dict)
    """The file in which each of the learners' `ciphertexts` still is."""
    complaints: list[str] = field(default_factory=list)


def gather(node: NodeInfo, learners: Sequence[Learner]) -> Evidence:
    evidence, home = Evidence(), Home(Path(node.home))
    _search_files(node, {piece for each in learners for piece in each.ciphertexts}, evidence)
    with node.client() as client:
        for learner in learners:
            evidence.served.update(_served(client, learner))
    with _store_of(node) as store:
        _open_chain(store, home.keys(), evidence)
        report = verify(home.spec(), store, lambda *_: None)
    evidence.complaints += (f"verify says: {fault}" for fault in report.faults)
    return evidence


def ciphertexts_of(node: NodeInfo, learner: Learner) -> set[bytes]:
    """Nothing, if the node was killed or paused at a moment when its database cannot be read."""
    with suppress(LangEduError, apsw.Error), _store_of(node) as store, store.db.transaction():
        folders = folders_about(store, require_learner(store, learner.mail, None))
        bodies = store.entries.bodies(p for f in folders for p in store.entries.in_folder(f))
        return {
            end for body in bodies.values() for end in (body[:_PIECE_BYTES], body[-_PIECE_BYTES:])
        }
    return set()


@contextmanager
def _store_of(node: NodeInfo) -> Iterator[Store]:
    with closing(open_store(Home(Path(node.home)), read_only=True)) as store:
        yield store


def _served(client: Client, learner: Learner) -> Iterator[str]:
    start: int | None = 0
    with suppress(NotFoundError):
        while start is not None:
            page = client.records(learner.mail, start=start)
            yield from (record.id for record in page.records)
            start = page.next


def _open_chain(store: Store, key_file: KeyFile, evidence: Evidence) -> None:
    bodies: list[bytes] = []
    for height in range(1, store.blocks.height() + 1):
        outline, _ = store.blocks.outline(height)
        evidence.hashes.append(outline.hash)
        bodies += store.entries.bodies(p for b in outline.batches for p in b.positions).values()
    private = [each.encryption for each in (*key_file.all_node_keys, key_file.guardian_keys)]
    own = {bytes(key.public_key): key for key in private}
    keys = defaultdict[bytes, set[bytes]](set)
    for body in bodies:
        if (label := label_of(body)).kind == Kind.ENVELOPE and recipient_of(body) in own:
            keys[label.folder].add(open_envelope(body, own[recipient_of(body)]))
    for body in bodies:
        if (label := label_of(body)).kind == Kind.RECORD:
            if record := _id_in(body, keys[label.folder]):
                evidence.opened[record] += 1
            elif owner_of(label.folder) == store.member:
                evidence.complaints.append("the chain gives it no key to a record of its own")


def _id_in(body: bytes, keys: Collection[bytes]) -> str | None:
    for key in keys:
        with suppress(UnopenableError):
            return str(load_statement(open_record(body, key)).id)
    return None


def _search_files(node: NodeInfo, pieces: Collection[bytes], evidence: Evidence) -> None:
    for path in (node.log, *Path(node.home).rglob("*")):
        with suppress(IsADirectoryError, FileNotFoundError):
            data = path.read_bytes()
            evidence.remains |= dict.fromkeys(occurring(pieces, data), path.name)
            if DOMAIN.encode() in data:
                evidence.complaints.append(f"{path.name} holds a learner's address in the clear")
            if path == node.log and b"Traceback" in data:
                evidence.complaints.append(f"{path.name} holds a traceback")


def occurring(pieces: Collection[bytes], data: bytes) -> set[bytes]:
    """Look for thousands of pieces at once, by reading the data as numbers at every offset."""
    wanted, found = np.frombuffer(b"".join(pieces), np.uint64), set[bytes]()
    # A table of the pieces' low bits rules out nearly every word before the exact comparison.
    mask = np.uint64(2**22 - 1)
    possible = np.zeros(2**22, bool)
    possible[wanted & mask] = True
    for offset in range(min(_PIECE_BYTES, len(data))):
        words = np.frombuffer(data, np.uint64, (len(data) - offset) // _PIECE_BYTES, offset)
        found.update(w.tobytes() for w in np.intersect1d(words[possible[words & mask]], wanted))
    return found
