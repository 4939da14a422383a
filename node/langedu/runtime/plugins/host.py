"""The node's way to its plugins. It imports none of them, nor numpy."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points

from langedu.errors import ConflictError, InvalidError, NotFoundError, UnavailableError
from langedu.runtime.plugins.messages import MAX_K, Ask, Fit, PluginError, Suggestion
from langedu.runtime.plugins.slot import Fitted, Limits, Slot, State
from langedu.sdk.recommenders import RECOMMENDERS

__all__ = ["MAX_K", "Fitted", "Limits", "PluginError", "PluginHost", "PluginInfo", "Suggestion"]


@dataclass(frozen=True)
class PluginInfo:
    name: str
    kind: str
    package: str
    version: str
    state: State
    height: int | None
    """The height to which the serving model was fitted."""
    error: str | None
    """Why the last fit failed, if it did."""


class PluginHost:
    """Every method belongs on the event loop's thread. No worker runs until a plugin is used.

    A worker calls `history_factory`, "module:function", with the bytes from `history_settings`.
    """

    def __init__(
        self,
        history_factory: str,
        history_settings: Callable[[], bytes],
        limits: Limits | None = None,
    ) -> None:
        self._history_factory = history_factory
        self._history_settings = history_settings
        self._limits = limits or Limits()
        self._installed = sorted(entry_points(group=RECOMMENDERS), key=lambda entry: entry.name)
        self._slots: dict[str, Slot] = {}
        self._closed = False

    def describe(self) -> list[PluginInfo]:
        """The plugins that were installed when the node started."""
        return [self._describe(entry) for entry in self._installed]

    async def train(self, plugin: str) -> Fitted:
        """Return once a model whose fit began after this call is serving."""
        return await self._slot(plugin).train()

    async def recommend(self, plugin: str, learner: int, k: int, unseen: bool) -> list[Suggestion]:
        """Ask the serving model, after fitting one if there is none."""
        if not 1 <= k <= MAX_K:
            raise InvalidError(f"k must be from 1 to {MAX_K}.")
        return await self._slot(plugin).recommend(Ask(learner, k, unseen))

    def data_changed(self) -> None:
        """Have the plugins in use refitted in the background. Their old models serve meanwhile."""
        for slot in self._slots.values():
            slot.data_changed()

    def forget(self) -> None:
        """Destroy every model, after data has been taken away. The workers are gone on return.

        No answer from an old model is delivered: requests in flight wait for a fresh fit.
        """
        for worker in [worker for slot in self._slots.values() for worker in slot.forget()]:
            worker.wait()

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(slot.close() for slot in self._slots.values()))

    def _slot(self, plugin: str) -> Slot:
        if self._closed:
            raise UnavailableError("The node is stopping. Try again once it has restarted.")
        if plugin not in self._slots:
            entry = self._find(plugin)

            def order(background: bool) -> Fit:
                target = f"{entry.module}:{entry.attr}"
                return Fit(target, self._history_factory, self._history_settings(), background)

            self._slots[plugin] = Slot(plugin, order, self._limits)
        return self._slots[plugin]

    def _find(self, plugin: str) -> EntryPoint:
        found = [entry for entry in self._installed if entry.name == plugin]
        if not found:
            names = ", ".join(entry.name for entry in self._installed) or "none"
            raise NotFoundError(
                f"There is no plugin {plugin!r}. Installed: {names}. "
                "After installing a plugin, restart the node."
            )
        if len(found) > 1:
            rivals = " and ".join(entry.value for entry in found)
            raise ConflictError(f"{rivals} are each named {plugin!r}. Uninstall all but one.")
        return found[0]

    def _describe(self, entry: EntryPoint) -> PluginInfo:
        slot = self._slots.get(entry.name)
        fitted = slot.fitted if slot else None
        return PluginInfo(
            name=entry.name,
            kind="recommender",
            package=entry.dist.name if entry.dist else "",
            version=entry.dist.version if entry.dist else "",
            state=slot.state if slot else "idle",
            height=fitted.height if fitted else None,
            error=slot.failure if slot else None,
        )
