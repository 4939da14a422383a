"""Tendermint as a pure state machine: events in, effects out, no clock, socket or disk."""

from langedu.consensus.application import Application, Verdict
from langedu.consensus.effects import (
    Broadcast,
    Decide,
    Effect,
    Evidence,
    Hold,
    Schedule,
    Send,
    Store,
    Timer,
)
from langedu.consensus.engine import Engine
from langedu.consensus.messages import LogEntry, Message, Proposal

__all__ = [
    "Application",
    "Broadcast",
    "Decide",
    "Effect",
    "Engine",
    "Evidence",
    "Hold",
    "LogEntry",
    "Message",
    "Proposal",
    "Schedule",
    "Send",
    "Store",
    "Timer",
    "Verdict",
]
