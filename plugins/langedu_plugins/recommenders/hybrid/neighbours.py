"""Sparse relations between items, in which each item keeps only its strongest neighbours."""

from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
from scipy import sparse

from langedu_plugins.recommenders.hybrid.contacts import Floats, Ints

NEIGHBOURS = 100
_PRODUCT_BUDGET = 150_000_000
_BLOCK_BUDGET = 2_000_000


class Relation(ABC):
    """How strongly each item (a row) suggests each other item (a column)."""

    strength: sparse.csr_array

    @abstractmethod
    def reason(self, source: int, target: int, title: str) -> str:
        """Why `source`, the learner's own resource with this title, suggests `target`."""


def entry(matrix: sparse.csr_array, row: int, column: int) -> float:
    """`matrix[row, column]`, without the cost of scipy's general indexing."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return float(matrix.data[span][matrix.indices[span] == column].sum())


def tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each pair occurs."""
    pairs = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.float32), pairs), shape=shape)


def scale_rows(matrix: sparse.csr_array, factors: Floats) -> sparse.csr_array:
    scaled = matrix.copy()
    scaled.data *= np.repeat(factors, np.diff(matrix.indptr))
    return scaled


def strongest(matrix: sparse.csr_array, limit: int = NEIGHBOURS) -> sparse.csr_array:
    """Drop all but the largest `limit` entries of each row, in place."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > limit):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argpartition(values, -limit)[:-limit]] = 0
    matrix.eliminate_zeros()
    return matrix.copy()


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return scale_rows(matrix, 1 / np.maximum(np.sqrt(matrix.power(2).sum(axis=1)), 1e-9))


def most_similar(vectors: sparse.csr_array) -> sparse.csr_array:
    """The other rows with which each row has the largest dot products.

    Comparing all pairs is quadratic in a column's entries. Past a budget, the fullest columns
    lead only to the rows in which they weigh most, so time grows with the entries alone.
    """
    count = vectors.shape[0]
    postings = vectors.T.tocsr()
    lengths = np.diff(postings.indptr).astype(np.int64)
    limit = int(lengths.max(initial=0))
    while limit > NEIGHBOURS and lengths @ np.minimum(lengths, limit) > _PRODUCT_BUDGET:
        limit = limit * 3 // 4
    postings = strongest(postings, limit)

    work = np.minimum(vectors.sign() @ np.minimum(lengths, limit), count).cumsum()
    cuts = [0, *(np.flatnonzero(np.diff(work // _BLOCK_BUDGET)) + 1), count]
    blocks = [strongest(vectors[a:b] @ postings) for a, b in pairwise(cuts)]
    similar = sparse.vstack(blocks, format="csr")
    similar.data[similar.indices == np.repeat(np.arange(count), np.diff(similar.indptr))] = 0
    similar.eliminate_zeros()
    return similar
