"""Tools that write through every node, and guardians who claim, grant, revoke and erase."""

import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from random import Random
from typing import Any

import httpx

from langedu.errors import ConflictError, LangEduError, NotFoundError, UnavailableError
from langedu_devnet.chaos.evidence import ciphertexts_of
from langedu_devnet.chaos.journal import Known, Learner
from langedu_devnet.network import Devnet

_WRITE_SECONDS = 8
_REST_SECONDS = 0.3
_BATCH_SIZES = (1, 1, 1, 1, 1, 1, 5, 5, 40)


class Workload:
    def __init__(self, devnet: Devnet, seed: int) -> None:
        self.learners: list[Learner] = []
        self.answers = Counter[str]()
        """Such as "grant acknowledged", "write unanswered" and "claim refused"."""
        self.surprises: set[str] = set()
        """Answers that no fault excuses."""
        self._devnet = devnet
        self._seed = seed
        self._clients = {node.name: node.client() for node in devnet.nodes}
        self._lock = threading.Lock()
        self._over = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as stack:
            for client in self._clients.values():
                stack.enter_context(client)
            pool = stack.enter_context(ThreadPoolExecutor(2 * len(self._clients)))
            stack.callback(self._over.set)
            jobs = [
                pool.submit(job, name, Random(f"{self._seed} {name} {job.__name__}"))
                for name in self._clients
                for job in (self._keep_writing, self._keep_guarding)
            ]
            yield
        for each in jobs:
            each.result()

    def _rests(self, chance: Random) -> bool:
        return not self._over.wait(chance.uniform(0, _REST_SECONDS))

    def _keep_writing(self, recorder: str, chance: Random) -> None:
        while self._rests(chance):
            own = [e for e in self.learners if e.recorder == recorder and e.erased is Known.NO]
            about = {
                str(uuid.UUID(int=chance.getrandbits(128), version=4)): chance.choice(own[-3:])
                for _ in range(chance.choice(_BATCH_SIZES) if own else 0)
            }
            # Like a real tool, it mostly sends again what got no answer.
            while about and not self._write(recorder, about) and chance.random() < 0.9:
                if not self._rests(chance):
                    return

    def _write(self, recorder: str, about: dict[str, Learner]) -> bool:
        statements = [_statement(record, learner) for record, learner in about.items()]
        for record, learner in about.items():
            learner.sent.add(record)

        def post() -> None:
            try:
                response = self._clients[recorder].http.post(
                    "/xapi/statements",
                    json=statements if len(statements) > 1 else statements[0],
                    timeout=_WRITE_SECONDS,
                )
            except httpx.TransportError as error:
                raise UnavailableError(str(error)) from error
            if not response.is_success:
                kinds = {409: ConflictError, 429: UnavailableError, 503: UnavailableError}
                raise kinds.get(response.status_code, LangEduError)(response.text)

        if acknowledged := self._ask("write", post):
            with self._lock:
                for record, learner in about.items():
                    learner.acknowledged.add(record)
        return acknowledged

    def _keep_guarding(self, recorder: str, chance: Random) -> None:
        number = 0
        while not self._over.is_set():
            number += 1
            self.learners.append(learner := Learner(f"{recorder}-{number}", recorder))
            guardian, *others = chance.sample(
                [name for name in self._clients if name != recorder], len(self._clients) - 1
            )
            steps: list[Callable[[], bool]] = [partial(self._claim, learner, guardian)]
            for member in others[: chance.randint(0, len(others))]:
                for aim in (Known.YES, Known.NO, Known.YES)[: chance.randint(1, 3)]:
                    steps.append(partial(self._decide, learner, guardian, member, aim))
            if chance.random() < 0.5:
                steps.append(partial(self._erase, learner, guardian))
            for step in steps:
                while self._rests(chance) and not step():
                    pass

    def _claim(self, learner: Learner, guardian: str) -> bool:
        def claim() -> None:
            # A conflict means that an unanswered claim went through.
            with suppress(ConflictError):
                code = self._clients[learner.recorder].invite(learner.mail).code
                learner.readers[guardian] = Known.MAYBE
                self._clients[guardian].claim(code)

        if claimed := bool(learner.acknowledged) and self._ask("claim", claim):
            learner.readers[guardian] = Known.YES
        return claimed

    def _decide(self, learner: Learner, guardian: str, member: str, aim: Known) -> bool:
        if not self._knows(guardian, learner):
            return False
        client = self._clients[guardian]
        kind, act = ("grant", client.grant) if aim is Known.YES else ("revoke", client.revoke)
        done = self._ask(kind, lambda: act(learner.mail, member))
        before = learner.readers.get(member, Known.NO)
        learner.readers[member] = aim if done else before.after_trying(aim)
        return True

    def _erase(self, learner: Learner, guardian: str) -> bool:
        if not self._knows(guardian, learner):
            return False
        for name in (guardian, learner.recorder):
            learner.ciphertexts |= ciphertexts_of(self._devnet[name], learner)
        with self._lock:
            learner.erased, learner.doomed = Known.MAYBE, frozenset(learner.acknowledged)
        if self._ask("erase", lambda: self._clients[guardian].erase(learner.mail)):
            learner.erased = Known.YES
        return True

    def _knows(self, guardian: str, learner: Learner) -> bool:
        """A guardian's node learns the address from the records, once it has their key."""
        with suppress(NotFoundError, UnavailableError):
            return bool(self._clients[guardian].records(learner.mail, limit=1).records)
        return False

    def _ask(self, kind: str, request: Callable[[], object]) -> bool:
        try:
            request()
            answer = "acknowledged"
        except UnavailableError:
            answer = "unanswered"
        except LangEduError as error:
            answer = "refused"
            with (self._devnet.folder / "refusals.txt").open("a") as file:
                print(kind, repr(error), file=file)
            if type(error) is LangEduError:
                self.surprises.add(f"a {kind} was answered: {error}")
        with self._lock:
            self.answers[f"{kind} {answer}"] += 1
        return answer == "acknowledged"


def _statement(record: str, learner: Learner) -> dict[str, Any]:
    return {
        "id": record,
        "actor": {"mbox": f"mailto:{learner.mail}"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/completed"},
        "object": {"id": f"https://course.example.org/lesson-{record[0]}"},
    }
