"""Credentials for learning tools."""

from langedu.api.routing import Handlers

handlers = Handlers()
