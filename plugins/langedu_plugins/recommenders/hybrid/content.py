"""The content signal: resources that the catalogue describes alike, or links."""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

import numpy as np
from scipy import sparse

from langedu.sdk import Link, Resource
from langedu_plugins.recommenders.hybrid.neighbours import (
    Relation,
    most_similar,
    strongest,
    unit_rows,
)

_UNSPACED = r"\u0e00-\u0eff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_WORD = re.compile(rf"[^\W\d_{_UNSPACED}]{{2,}}|(?<![{_UNSPACED}])[{_UNSPACED}](?![{_UNSPACED}])")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_DESCRIPTION_CHARACTERS = 1000
_TERMS_PER_ITEM = 64


def terms(text: str) -> list[str]:
    """Words, and overlapping pairs of characters in scripts such as Chinese and Japanese."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return _WORD.findall(text) + _PAIR.findall(text)


class SimilarText(Relation):
    """TF-IDF similarity of titles and descriptions."""

    def __init__(self, titles: Sequence[str], resources: Sequence[Resource]) -> None:
        descriptions = [r.description[:_DESCRIPTION_CHARACTERS] for r in resources]
        descriptions += [""] * (len(titles) - len(resources))
        documents = (
            terms(title) * 3 + terms(description)
            for title, description in zip(titles, descriptions, strict=True)
        )
        self.strength = _similar(documents)

    def reason(self, source: int, target: int, title: str) -> str:
        return f"Its title or description resembles that of “{title}”."


class SharedTopics(Relation):
    """TF-IDF similarity of topics and of neighbours in the catalogue's graph."""

    def __init__(
        self, resources: Sequence[Resource], links: Sequence[Link], items: Mapping[str, int]
    ) -> None:
        self._topics = [resource.topics for resource in resources]
        self._topics += [()] * (len(items) - len(self._topics))
        documents = [list(topics) for topics in self._topics]
        for link in links:
            for near, far in ((link.head, link.tail), (link.tail, link.head)):
                if near in items:
                    documents[items[near]] += [near, far] if far in items else [far]
        self._uses = Counter(topic for topics in self._topics for topic in topics)
        self.strength = _similar(documents)

    def reason(self, source: int, target: int, title: str) -> str:
        theirs = set(self._topics[source])
        if shared := [topic for topic in self._topics[target] if topic in theirs]:
            return f"Shares the topic “{min(shared, key=self._uses.__getitem__)}” with “{title}”."
        return f"The catalogue connects this with “{title}”."


def _similar(documents: Iterable[list[str]]) -> sparse.csr_array:
    codes: defaultdict[str, int] = defaultdict(count().__next__)
    columns, starts = array("i"), array("i", [0])
    for document in documents:
        columns.extend(map(codes.__getitem__, document))
        starts.append(len(columns))
    shape = len(starts) - 1, max(len(codes), 1)
    vectors = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=shape)
    vectors.sum_duplicates()
    spread = np.bincount(vectors.indices, minlength=shape[1])
    rarity = np.log((shape[0] + 1) / np.maximum(spread, 1))
    vectors.data = (1 + np.log(vectors.data)) * rarity.astype(np.float32)[vectors.indices]
    vectors = unit_rows(vectors)
    vectors.data[spread[vectors.indices] == 1] = 0
    return most_similar(strongest(vectors, _TERMS_PER_ITEM))
