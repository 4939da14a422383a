"""Every way to change one field of a JSON document."""


def changed(value):
    """Yield (where, document) for each single change, removal, addition and swap."""
    if isinstance(value, dict):
        yield "+", value | {"note": "added"}
        for name, each in value.items():
            yield f"-{name}", {key: kept for key, kept in value.items() if key != name}
            yield from ((f".{name}{at}", value | {name: new}) for at, new in changed(each))
    elif isinstance(value, list):
        if value:
            yield "+", [*value, value[-1]]
        if value != value[::-1]:
            yield "~", value[::-1]
        for index, each in enumerate(value):
            before, after = value[:index], value[index + 1 :]
            yield f"-[{index}]", before + after
            yield from ((f"[{index}]{at}", [*before, new, *after]) for at, new in changed(each))
    else:
        yield from ((f"={new!r:.40}", new) for new in _others(value))


def _others(value):
    if isinstance(value, bool):
        return [not value, int(value), None]
    if isinstance(value, int):
        return [value + 1, value - 1, value + 2**20, str(value), None]
    places = {0, len(value) // 2, len(value) - 1}
    flipped = [value[:at] + "01"[value[at] == "0"] + value[at + 1 :] for at in places]
    others = {*flipped, value.swapcase(), f"{value}\n", f"{value}00", value[:-2]} - {value}
    return [*sorted(others), None]
