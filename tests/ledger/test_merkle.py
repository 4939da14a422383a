import json
from base64 import b64decode
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langedu.ledger import merkle
from langedu.ledger.proofs import Branch

trees = st.integers(1, 70).map(lambda size: [b"leaf %d" % n for n in range(size)])


def split(leaves):
    """RFC 6962's k: the largest power of two below their number."""
    return max(2**power for power in range(8) if 2**power < len(leaves))


def naive_root(leaves):
    if len(leaves) <= 1:
        return sha256(b"\0" + leaves[0] if leaves else b"").digest()
    k = split(leaves)
    return sha256(b"\1" + naive_root(leaves[:k]) + naive_root(leaves[k:])).digest()


def naive_path(m, leaves):
    if len(leaves) == 1:
        return []
    if m < (k := split(leaves)):
        return [*naive_path(m, leaves[:k]), naive_root(leaves[k:])]
    return [*naive_path(m - k, leaves[k:]), naive_root(leaves[:k])]


def naive_consistency(m, leaves, whole=True):
    if m == len(leaves):
        return [] if whole else [naive_root(leaves)]
    if m <= (k := split(leaves)):
        return [*naive_consistency(m, leaves[:k], whole), naive_root(leaves[k:])]
    return [*naive_consistency(m - k, leaves[k:], False), naive_root(leaves[:k])]


def spoiled(path):
    yield [*path, bytes(32)]
    for at in range(len(path)):
        yield [*path[:at], *path[at + 1 :]]
        yield [*path[:at], bytes(32), *path[at + 1 :]]


def inclusion(case, path):
    digest, root = b64decode(case["leafHash"]), b64decode(case["root"])
    return merkle.verify_inclusion(digest, case["leafIdx"], case["treeSize"], path, root)


def consistency(case, path):
    roots = b64decode(case["root1"]), b64decode(case["root2"])
    return merkle.verify_consistency(case["size1"], case["size2"], path, *roots)


@pytest.mark.parametrize("verify", [inclusion, consistency])
def test_the_published_cases(shared_data, verify):
    files = sorted((shared_data / "merkle" / "rfc6962" / verify.__name__).rglob("*.json"))
    assert len(files) > 90
    for file in files:
        case = json.loads(file.read_text())
        path = [b64decode(each) for each in case["proof"] or ()]
        assert verify(case, path) != case["wantErr"], file


@given(st.lists(st.binary(max_size=70), max_size=40))
def test_roots_are_the_rfcs(leaves):
    assert merkle.root(iter(leaves)) == naive_root(leaves)


@given(trees, st.data())
def test_inclusion(leaves, data):
    size, root = len(leaves), naive_root(leaves)
    index = data.draw(st.integers(0, size - 1))
    path, digest = merkle.inclusion_path(leaves, index), merkle.leaf_hash(leaves[index])
    assert path == naive_path(index, leaves)
    places = range(-1, size + 1)
    assert [i for i in places if merkle.verify_inclusion(digest, i, size, path, root)] == [index]
    assert not any(merkle.verify_inclusion(digest, index, size, p, root) for p in spoiled(path))


@given(trees, st.data())
def test_consistency(leaves, data):
    size = len(leaves)
    old = data.draw(st.integers(1, size))
    path, roots = naive_consistency(old, leaves), (naive_root(leaves[:old]), naive_root(leaves))
    assert merkle.verify_consistency(old, size, path, *roots)
    assert not merkle.verify_consistency(old, size, path, bytes(32), roots[1])
    assert not merkle.verify_consistency(old, size, path, roots[0], bytes(32))
    assert not any(merkle.verify_consistency(old, size, p, *roots) for p in spoiled(path))


@given(trees, st.data())
def test_a_branch_holds_under_one_index_only(leaves, data):
    index = data.draw(st.integers(0, len(leaves) - 1))
    branch, root = Branch.of(leaves, index), naive_root(leaves)
    holding = [i for i in range(260) if Branch(i, branch.path).joins(leaves[index], root)]
    assert holding == [branch.index]
