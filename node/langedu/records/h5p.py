"""Repairs for the invalid statements that H5P is known to send."""

from typing import Any

import msgspec

from langedu.records.nesting import check_nesting


def repair_h5p(data: bytes) -> bytes:
    """Mend one statement or an array. What needs no repair, or has none, comes back unchanged."""
    check_nesting(data)
    try:
        document = msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        return data
    statements = document if isinstance(document, list) else [document]
    return msgspec.json.encode(document) if sum(map(_repair, statements)) else data


def _repair(statement: Any) -> bool:
    repaired = False
    actor = _part(statement, "actor")
    mbox = actor.get("mbox")
    if isinstance(mbox, str) and "@" in mbox and ":" not in mbox:
        actor["mbox"] = f"mailto:{mbox}"
        repaired = True
    definition = _part(statement, "object", "definition")
    if definition.get("interactionType") == "compound":
        definition["interactionType"] = "other"
        repaired = True
    result = _part(statement, "result")
    score = _part(result, "score")
    if score.get("min") == score.get("max") == 0:  # content with nothing to score
        del result["score"]
        repaired = True
    return repaired


def _part(value: Any, *path: str) -> dict[str, Any]:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
