"""The worker process: fits one model, then answers from it until the node kills it.

Standard input is a two-way channel to the node. Standard output and error lead nowhere.
"""

import fcntl
import os
import resource
import select
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import BinaryIO

from langedu.errors import LangEduError
from langedu.ledger.encoding import Packed, decode
from langedu.runtime.plugins.checks import BadAnswerError, WatchedHistory, suggest
from langedu.runtime.plugins.messages import LENGTH, Answer, Ask, Failure, Fit, Ready, frame
from langedu.sdk import Recommender, Request

_BACKGROUND_NICENESS = 10


def main(lifeline: int) -> None:
    _die_with_node(lifeline)
    _protect_node()
    with os.fdopen(os.dup(0), "rb") as incoming, os.fdopen(os.dup(0), "wb") as outgoing:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        _serve(incoming, outgoing)


def _serve(incoming: BinaryIO, outgoing: BinaryIO) -> None:
    def receive() -> bytes:
        prefix = incoming.read(LENGTH.size)
        return prefix and incoming.read(*LENGTH.unpack(prefix))

    def send(message: Packed) -> None:
        outgoing.write(frame(message))
        outgoing.flush()

    try:
        # Niceness cannot be taken back, but Linux keeps it by thread: answers keep full priority.
        with ThreadPoolExecutor(1) as thread:
            plugin, history, height = thread.submit(_fit, decode(receive(), Fit)).result()
    except Exception as error:
        send(_failure(error))
        return
    send(Ready(height, _peak_memory_bytes()))
    while message := receive():
        ask = decode(message, Ask)
        try:
            send(Answer(suggest(plugin, history, Request(ask.learner, ask.k, ask.unseen))))
        except Exception as error:
            send(_failure(error))


def _fit(order: Fit) -> tuple[Recommender, WatchedHistory, int]:
    if order.background:
        os.nice(_BACKGROUND_NICENESS)
    history = WatchedHistory(resolve_name(order.history_factory)(order.history_settings))
    height = history.height
    plugin: Recommender = resolve_name(order.entry_point)()
    plugin.fit(history)
    history.last_catalogue()
    return plugin, history, height


def _failure(error: Exception) -> Failure:
    if isinstance(error, BadAnswerError):
        return Failure(f"returned {error}")
    place = traceback.extract_tb(error.__traceback__)[-1]
    what = f"raised {type(error).__name__} at {Path(place.filename).name}, line {place.lineno}"
    # Any other message may quote a record, which whoever asked may have no right to read.
    if isinstance(error, ImportError | LangEduError):
        what += f" ({str(error)[:500]})"
    return Failure(what)


def _die_with_node(lifeline: int) -> None:
    """Have the kernel signal this process group when the node's end of the pipe closes.

    Unlike a watching thread, this works while a plugin is stuck in native code.
    """
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    else:
        signal.signal(signal.SIGIO, lambda *_: os.killpg(0, signal.SIGKILL))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    closed = select.poll()
    closed.register(lifeline)
    if closed.poll(0):
        sys.exit()


def _protect_node() -> None:
    """Leave no records in a core file, and be the first to go when memory runs out."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _peak_memory_bytes() -> int:
    # Linux carries ru_maxrss over from the parent, so there it can be the node's peak.
    with suppress(OSError):
        for line in Path("/proc/self/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


if __name__ == "__main__":
    main(int(sys.argv[1]))
