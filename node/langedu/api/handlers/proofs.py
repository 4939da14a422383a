"""Proofs and transcripts."""

from langedu.api.routing import Handlers

handlers = Handlers()
