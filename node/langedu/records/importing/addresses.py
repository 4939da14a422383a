"""The IP addresses that tools put in a statement's context."""

import re
from copy import deepcopy

from langedu.records.statements import Statement

_NAME = r"(?:client|last|remote|user)?[-_]?ip(?:[-_]?addr(?:ess)?)?|remote[-_]?addr(?:ess)?"
_is_address_key = re.compile(rf"(?:.*/)?(?:{_NAME})", re.IGNORECASE).fullmatch
_ENDINGS = ("ip", "addr", "address")


def drop_addresses(statement: Statement) -> bool:
    """Remove them in place, however deep in an extension, and say whether there were any."""
    contexts = (statement.context, statement.object.context)
    return _drop([context.extensions for context in contexts if context])


def without_addresses(statement: Statement) -> Statement:
    drop_addresses(copy := deepcopy(statement))
    return copy


def _drop(value: object) -> bool:
    keys = []
    if isinstance(value, dict):
        keys = [key for key in value if key.lower().endswith(_ENDINGS) and _is_address_key(key)]
        for key in keys:
            del value[key]
        value = list(value.values())
    dropped = bool(keys)
    for each in value if isinstance(value, list) else ():
        dropped |= isinstance(each, dict | list) and _drop(each)
    return dropped
