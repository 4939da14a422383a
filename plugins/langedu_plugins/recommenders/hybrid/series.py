"""The series signal: titles that differ only in their numbers, as "Lesson 3" and "Lesson 4" do."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from langedu_plugins.recommenders.hybrid.neighbours import Relation

_NUMBER = re.compile(r"\d{1,9}")
_REACH = 8


class LaterInSeries(Relation):
    """Strongest for the very next title. It needs no history, so it serves new resources too."""

    def __init__(self, titles: Sequence[str]) -> None:
        series = defaultdict(list)
        for item, title in enumerate(titles):
            text = unicodedata.normalize("NFKC", title).casefold()
            if numbers := [int(number) for number in _NUMBER.findall(text)]:
                series[_NUMBER.sub("0", text)].append((numbers, item))
        sources, targets, strengths = [], [], []
        for parts in series.values():
            parts.sort()
            for place, (numbers, source) in enumerate(parts):
                following = parts[place + 1 : place + 1 + _REACH]
                for skipped, target in enumerate(t for n, t in following if n != numbers):
                    sources.append(source)
                    targets.append(target)
                    strengths.append(0.5**skipped)
        self.strength = sparse.csr_array(
            (strengths, (sources, targets)), shape=(len(titles), len(titles)), dtype=np.float32
        )

    def reason(self, source: int, target: int, title: str) -> str:
        return f"Comes after “{title}” in a numbered series."
