"""One plugin's models over time: the one that serves, and the next one being fitted."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from langedu.errors import UnavailableError
from langedu.runtime.plugins.messages import Answer, Ask, Fit, PluginError, Ready, Suggestion
from langedu.runtime.plugins.process import Worker

State = Literal["idle", "fitting", "serving", "refitting", "failed"]

_ATTEMPTS = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Limits:
    fit_seconds: float = 1800.0
    answer_seconds: float = 10.0
    waiting: int = 1024
    """Calls in progress, for each plugin."""
    settle_seconds: float = 2.0
    """The least time from a change of data to the background fit that takes it in."""
    fitting_share: float = 0.2
    """The most of the time that a plugin spends in background fits."""


@dataclass(frozen=True)
class Fitted:
    plugin: str
    height: int
    seconds: float
    """From starting the process to serving, imports included."""
    peak_memory_bytes: int


@dataclass(frozen=True)
class _Model:
    worker: Worker
    version: int
    fitted: Fitted


@dataclass(frozen=True)
class _Fitting:
    worker: Worker
    version: int
    background: bool
    task: asyncio.Task[PluginError | None]


class Slot:
    """The data has a version that each change raises. A fit has the one at which it began."""

    def __init__(self, plugin: str, order: Callable[[bool], Fit], limits: Limits) -> None:
        self._plugin = plugin
        self._order = order
        self._limits = limits
        self._version = 0
        self._model: _Model | None = None
        self._fitting: _Fitting | None = None
        self._workers: set[Worker] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._rest_until = 0.0
        self._waiting = 0
        self._erasures = 0
        self._closed = False
        self.failure: str | None = None

    @property
    def fitted(self) -> Fitted | None:
        return self._model.fitted if self._model and self._model.worker.alive else None

    @property
    def state(self) -> State:
        if self._fitting:
            return "refitting" if self.fitted else "fitting"
        if self.fitted:
            return "serving"
        return "failed" if self.failure else "idle"

    async def train(self) -> Fitted:
        self._admit()
        try:
            self._version += 1
            if self._fitting and self._fitting.background:
                self._abandon_fit()
            return (await self._model_of(self._version)).fitted
        finally:
            self._waiting -= 1

    async def recommend(self, ask: Ask) -> list[Suggestion]:
        self._admit()
        try:
            for _ in range(_ATTEMPTS):
                if self.failure and self.state == "failed" and time.monotonic() < self._rest_until:
                    raise PluginError(self.failure)
                model = await self._model_of(0)
                erasures = self._erasures
                answer = await model.worker.ask(ask, Answer, self._limits.answer_seconds)
                if answer is not None and erasures == self._erasures:
                    return answer.suggestions
            raise self._unsettled()
        finally:
            self._waiting -= 1

    def data_changed(self) -> None:
        self._version += 1
        self._schedule()

    def forget(self) -> list[Worker]:
        """Kill every worker, and return them to be waited for."""
        self._erasures += 1
        self._abandon_fit()
        self._model = None
        for worker in self._workers:
            worker.kill()
        self.data_changed()
        return list(self._workers)

    async def close(self) -> None:
        self._closed = True
        self._cancel_timer()
        await asyncio.gather(*(worker.task for worker in self.forget()))

    def _admit(self) -> None:
        if self._waiting >= self._limits.waiting:
            raise UnavailableError(f"The plugin {self._plugin} is busy. Try again shortly.")
        self._waiting += 1

    async def _model_of(self, version: int) -> _Model:
        """A live model of this version of the data or a later one."""
        for _ in range(_ATTEMPTS):
            if self._model and self._model.version >= version and self._model.worker.alive:
                return self._model
            if self._closed:
                raise UnavailableError("The node is stopping. Try again once it has restarted.")
            fitting = self._fitting or self._start_fit(background=False)
            failure = await asyncio.shield(fitting.task)
            if failure and fitting.version >= version:
                raise PluginError(str(failure))
        raise self._unsettled()

    def _unsettled(self) -> UnavailableError:
        return UnavailableError(f"The plugin {self._plugin} keeps restarting. Try again later.")

    def _schedule(self) -> None:
        if not (self._timer or self._fitting or self._closed):
            delay = max(self._limits.settle_seconds, self._rest_until - time.monotonic())
            self._timer = asyncio.get_running_loop().call_later(delay, self._start_fit, True)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _start_fit(self, background: bool) -> _Fitting:
        self._cancel_timer()
        order = self._order(background)
        try:
            worker = Worker(self._plugin)
        except OSError as error:
            raise UnavailableError(
                f"No plugin can start ({error.strerror}). Try again later."
            ) from error
        self._workers.add(worker)
        worker.task.add_done_callback(lambda _: self._workers.discard(worker))
        task = asyncio.create_task(self._fit(worker, order, self._version))
        self._fitting = _Fitting(worker, self._version, background, task)
        return self._fitting

    def _abandon_fit(self) -> None:
        if self._fitting:
            self._fitting.worker.kill()
            self._fitting = None

    async def _fit(self, worker: Worker, order: Fit, version: int) -> PluginError | None:
        started = time.monotonic()
        ready, failure = None, None
        try:
            ready = await worker.ask(order, Ready, self._limits.fit_seconds)
        except PluginError as error:
            failure = error
        if not (self._fitting and self._fitting.worker is worker):
            return None
        self._fitting = None
        self.failure = str(failure) if failure else None
        seconds = time.monotonic() - started
        self._rest_until = started + seconds / self._limits.fitting_share
        if ready:
            if self._model:
                self._model.worker.retire()
            fitted = Fitted(self._plugin, ready.height, seconds, ready.peak_memory_bytes)
            self._model = _Model(worker, version, fitted)
        else:
            worker.kill()
            log.warning("The plugin %s could not be fitted: train it to see why", self._plugin)
        if version < self._version:
            self._schedule()
        return failure
