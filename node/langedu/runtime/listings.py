"""What a folder held at a height, as validators state it to light nodes."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from langedu.ledger.encoding import encode, sha256
from langedu.ledger.entries import author_of
from langedu.store.store import Store


def listing_at(store: Store, folder_name: bytes, height: int) -> list[int]:
    """The positions, ascending, of the folder's entries that were final then and still stand."""

    def came_later(position: int) -> bool:
        return (store.blocks.height_at(position) or height + 1) > height

    folder = store.folders.find(folder_name)
    listing: list[int] = []
    for _, by_one_author in groupby(store.entries.in_folder(folder) if folder else (), author_of):
        positions = list(by_one_author)
        listing += positions[: bisect_left(positions, True, key=came_later)]
    return listing


def digest_of(listing: Sequence[int]) -> bytes:
    return sha256(encode(listing))
