"""The accounts whose transactions this node relays."""

from langedu.api.routing import Handlers

handlers = Handlers()
