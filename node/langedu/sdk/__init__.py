"""Everything that plugins and scripts import.

Names load on first use, so that a client command does not pay for numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langedu.ledger.blocks import Header as Header
    from langedu.records.catalogue import Link as Link
    from langedu.records.catalogue import Resource as Resource
    from langedu.records.names import short_name as short_name
    from langedu.records.statements import Statement as Statement
    from langedu.sdk.client import AsyncClient as AsyncClient
    from langedu.sdk.client import Client as Client
    from langedu.sdk.history import Catalogue as Catalogue
    from langedu.sdk.history import History as History
    from langedu.sdk.history import Interactions as Interactions
    from langedu.sdk.history import Record as Record
    from langedu.sdk.memory import Event as Event
    from langedu.sdk.memory import MemoryHistory as MemoryHistory
    from langedu.sdk.recommenders import Recommendation as Recommendation
    from langedu.sdk.recommenders import Recommender as Recommender
    from langedu.sdk.recommenders import Request as Request
else:
    _MODULES = {
        "AsyncClient": "sdk.client",
        "Catalogue": "sdk.history",
        "Client": "sdk.client",
        "Event": "sdk.memory",
        "Header": "ledger.blocks",
        "History": "sdk.history",
        "Interactions": "sdk.history",
        "Link": "records.catalogue",
        "MemoryHistory": "sdk.memory",
        "Recommendation": "sdk.recommenders",
        "Recommender": "sdk.recommenders",
        "Record": "sdk.history",
        "Request": "sdk.recommenders",
        "Resource": "records.catalogue",
        "Statement": "records.statements",
        "short_name": "records.names",
    }
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"langedu.{_MODULES[name]}"), name)
