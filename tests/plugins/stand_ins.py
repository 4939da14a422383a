"""A history and recommenders for worker processes, steered by files in a test's folder."""

import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from langedu.sdk import Catalogue, Event, MemoryHistory, Recommendation, Resource

SECRET = "a child's name"


class FileHistory:
    """Live, as a node's is: every call reads the file again."""

    def __init__(self, settings):
        FileHistory.folder = Path(settings.decode())

    def __getattr__(self, name):
        rows = json.loads((self.folder / "events.json").read_text())
        events = [Event(*row, height=height) for height, row in enumerate(rows, start=1)]
        catalogue = Catalogue([Resource(f"urn:{n}", n.upper()) for n in "abc"], [], {"urn:x": "X"})
        return getattr(MemoryHistory(events, catalogue), name)


def stick_in_native_code():
    ctypes.PyDLL(None).sleep(120)


def write_to_channel(data):
    for descriptor in range(3, 10):
        if Path(f"/dev/fd/{descriptor}").is_socket():
            os.write(descriptor, data)
    time.sleep(120)


def fail():
    raise ValueError(SECRET)


FAULTS = {
    "raises": fail,
    "hangs": stick_in_native_code,
    "exits": sys.exit,
    "crashes": os.abort,
    "none": lambda: None,
    "strings": lambda: ["urn:a"],
    "nan": lambda: [Recommendation("urn:a", float("nan"), "why")],
    "no reason": lambda: [Recommendation("urn:a", 1, "")],
    "long reason": lambda: [Recommendation("urn:a", 1, "x" * 10**6)],
    "unknown": lambda: [Recommendation("urn:invented", 1, "why")],
    "garbles": lambda: write_to_channel(b"\0\0\0\1\xc1"),
    "floods": lambda: write_to_channel(b"\xff" * 8),
}
FIRST_FAULTY_LEARNER = 100
WAITING_LEARNER = 99


def pause(folder, stage):
    """Say that this stage was reached, and stay in it while the test holds it."""
    (folder / f"{stage}.{os.getpid()}").touch()
    while (folder / f"hold-{stage}").exists():
        time.sleep(0.01)


class Steered:
    """Recommends everything, twice. Its reason tells how it was fitted."""

    def fit(self, history):
        folder = FileHistory.folder
        self.facts = {"rows": len(history.interactions()), "fit_nice": os.nice(0)}
        print(SECRET)
        os.write(2, SECRET.encode())
        pause(folder, "fit")
        if (folder / "fault").exists():
            FAULTS[(folder / "fault").read_text()]()

    def recommend(self, history, request):
        print(SECRET, sys.stdin.read(), flush=True)
        if request.learner >= FIRST_FAULTY_LEARNER:
            return list(FAULTS.values())[request.learner - FIRST_FAULTY_LEARNER]()
        if request.learner == WAITING_LEARNER:
            pause(FileHistory.folder, "recommend")
        reason = json.dumps({**self.facts, "pid": os.getpid(), "nice": os.nice(0)})
        used = [record.statement.object.id for record in history.records()]
        return [Recommendation(iri, 1, reason) for iri in ["urn:a", "urn:b", "urn:c", *used] * 2]


class Stuck:
    def fit(self, history):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        (FileHistory.folder / f"child.{child.pid}").touch()
        pause(FileHistory.folder, "fit")
        stick_in_native_code()
