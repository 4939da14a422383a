"""A devnet with a client for each member, and a look into the members' own files."""

import signal
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from langedu.errors import NotFoundError
from langedu.ledger.entries import PAYLOAD_OFFSET, Kind, label_of
from langedu.ledger.sealing import UnopenableError, open_envelope, open_record
from langedu.runtime.home import Home
from langedu.runtime.identity import open_store
from langedu.runtime.verify import verify
from langedu.sdk.client import Client
from tests.harness import eventually, post, statement

PASSWORD = "a made-up password"


def mail(learner):
    return f"{learner}@example.org"


def record(client, learner, count=1, **more):
    return post(client, [statement(learner, f"lesson-{n}", **more) for n in range(count)])


def together(*learners):
    members = [{"mbox": f"mailto:{mail(each)}"} for each in learners]
    return statement(actor={"objectType": "Group", "member": members})


def voiding(target, teacher="teacher"):
    return statement(teacher, verb="voided", object={"objectType": "StatementRef", "id": target})


def ids(client, learner):
    with suppress(NotFoundError):
        return sorted(each.id for each in client.records(learner).records)
    return []


def seen(client, learner):
    """How many of each member's records the client gets."""
    with suppress(NotFoundError):
        return Counter(each.member for each in client.records(learner).records)
    return {}


def knows(client, learner):
    with suppress(NotFoundError):
        return bool(client.records(learner))
    return False


def notices(client):
    return [each.text for each in client.notices().notices]


class World:
    def __init__(self, devnet):
        self.devnet = devnet
        self.school, self.family, self.venue, self.community = (
            devnet[name].client() for name in ("school", "family", "venue", "community")
        )

    def settle(self):
        return self.devnet.settle()

    def confirmed(self, height, awaited):
        """Return at once if the receipt was complete. On a loaded machine it may not be."""
        if awaited:
            eventually(lambda: not self.family.erasure_receipt(height).awaited)
            self.settle()

    def erase(self, client, *arguments, **options):
        receipt = client.erase(*arguments, **options)
        self.confirmed(receipt.height, receipt.awaited)

    def child(self, name, guardian=None, **counts):
        """Have members record `name@example.org`, and a guardian claim it all as `Name`."""
        guardian, made = guardian or self.family, {}
        for member, count in (counts or {"school": 2}).items():
            recorder = getattr(self, member)
            made[member] = record(recorder, name, count)
            guardian.claim(recorder.invite(mail(name)).code, name.title())
        eventually(lambda: len(ids(guardian, name.title())) == sum(map(len, made.values())))
        return made

    def guest(self, username, host="community"):
        getattr(self, host).host_guardian(username, PASSWORD)
        return Client(self.devnet[host].url, username, PASSWORD)

    def home(self, name):
        return Home(Path(self.devnet[name].home))

    @contextmanager
    def down(self, name):
        self.settle()
        self.devnet.stop(name)
        try:
            yield
        finally:
            self.devnet.up()

    @contextmanager
    def frozen(self, *names):
        self.settle()
        try:
            for name in names:
                self.devnet.signal(name, signal.SIGSTOP)
            yield
        finally:
            for name in names:
                self.devnet.signal(name, signal.SIGCONT)

    def reader(self, name):
        return closing(open_store(self.home(name), read_only=True))

    @contextmanager
    def store(self, name):
        with self.reader(name) as store, store.db.transaction():
            yield store

    def bodies(self, name):
        with self.store(name) as store:
            return list(store.entries.bodies(store.entries.commitments(range(2**62))).values())

    def opened(self, name, text):
        """The bodies and keys of the records with this text that a member's files give away.

        Every envelope is tried with every key in its key file, whatever its index says.
        """
        key_file, bodies, keys = self.home(name).keys(), self.bodies(name), {}
        for body in (each for each in bodies if label_of(each).kind == Kind.ENVELOPE):
            for own in (*key_file.all_node_keys, key_file.guardian_keys):
                with suppress(UnopenableError):
                    key = open_envelope(body, own.encryption)
                    keys.setdefault(label_of(body).folder, set()).add(key)
        found = {}
        for body in (each for each in bodies if label_of(each).kind == Kind.RECORD):
            for key in keys.get(label_of(body).folder, ()):
                with suppress(UnopenableError):
                    if text.encode() in open_record(body, key):
                        found[body] = key
        return found

    def secrets(self, name, text):
        """Pieces of ciphertext, sealed keys and keys of those records, to search the disks for."""
        opened = self.opened(name, text)
        folders = {label_of(body).folder for body in opened}
        envelopes = [
            body
            for body in self.bodies(name)
            if label_of(body).kind == Kind.ENVELOPE and label_of(body).folder in folders
        ]
        return [*pieces([*opened, *envelopes]), *set(opened.values())]

    def check_stores(self):
        for node in self.devnet.nodes:
            with self.reader(node.name) as store:
                report = verify(self.home(node.name).spec(), store, lambda *_: None)
            assert (node.name, list(report.faults)) == (node.name, [])


def pieces(bodies):
    """A long body is split across pages, so look for its digest, its middle and its end."""
    middle = slice(PAYLOAD_OFFSET + 32, PAYLOAD_OFFSET + 48)
    return [piece for body in bodies for piece in (body[:16], body[middle], body[-16:])]
