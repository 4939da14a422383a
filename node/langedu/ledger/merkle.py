"""Merkle trees as in RFC 6962. The verifiers follow RFC 9162, sections 2.1.3.2 and 2.1.4.2."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

HASH_BYTES = 32


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\x00" + leaf).digest()


def _node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def _levels(leaves: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield each level from the leaves up. An odd last node moves up as it is."""
    level = list(map(leaf_hash, leaves))
    yield level
    while len(level) > 1:
        odd = level[-1:] if len(level) % 2 else []
        level = [*map(_node_hash, level[::2], level[1::2]), *odd]
        yield level


def root(leaves: Iterable[bytes]) -> bytes:
    *_, top = _levels(leaves)
    return top[0] if top else sha256().digest()


def inclusion_paths(leaves: Sequence[bytes], indexes: Iterable[int]) -> Iterator[list[bytes]]:
    levels = list(_levels(leaves))
    for index in indexes:
        siblings = ((level, (index >> depth) ^ 1) for depth, level in enumerate(levels))
        yield [level[sibling] for level, sibling in siblings if sibling < len(level)]


def inclusion_path(leaves: Sequence[bytes], index: int) -> list[bytes]:
    return next(inclusion_paths(leaves, [index]))


def _sides(index: int, last: int) -> list[bool]:
    """For each sibling on the way from a node to the root, whether it stands on the left."""
    depths = range(last.bit_length())
    return [bool(index >> d & 1) for d in depths if (index >> d) ^ 1 <= last >> d]


def turns(index: int, size: int) -> int:
    """The number of the leaf of a full tree whose siblings stand on the same sides."""
    return sum(on_left << depth for depth, on_left in enumerate(_sides(index, size - 1)))


def verify_inclusion(
    leaf_digest: bytes, index: int, size: int, path: Sequence[bytes], tree_root: bytes
) -> bool:
    """Whether the leaf with this `leaf_hash` is number `index` of the tree's `size` leaves."""
    sides = _sides(index, size - 1)
    if not 0 <= index < size or len(path) != len(sides) or len(leaf_digest) != HASH_BYTES:
        return False
    node = leaf_digest
    for sibling, on_left in zip(path, sides, strict=True):
        node = _node_hash(sibling, node) if on_left else _node_hash(node, sibling)
    return node == tree_root


def verify_consistency(
    old_size: int, new_size: int, path: Sequence[bytes], old_root: bytes, new_root: bytes
) -> bool:
    """Whether the new tree starts with all the leaves of the old one."""
    if not 0 < old_size <= new_size:
        return False
    if old_size == new_size:
        return not path and old_root == new_root
    # The walk starts at the largest full subtree that ends the old tree.
    subtree_size = old_size & -old_size
    nodes = [old_root, *path] if subtree_size == old_size else list(path)
    sides = _sides((old_size - 1) // subtree_size, (new_size - 1) // subtree_size)
    if len(nodes) != len(sides) + 1:
        return False
    old = new = nodes[0]
    for sibling, on_left in zip(nodes[1:], sides, strict=True):
        if on_left:
            old, new = _node_hash(sibling, old), _node_hash(sibling, new)
        else:
            new = _node_hash(new, sibling)
    return (old, new) == (old_root, new_root)
