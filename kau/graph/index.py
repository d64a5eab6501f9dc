"""Triples as integer ids, and fast look-ups in them."""

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Triples = NDArray[np.int64]
"""Shape `(n, 3)`: head, relation, tail."""
Mask = NDArray[np.bool_]

TAIL, HEAD = 0, 1
"""The side of a triple that a query predicts or a negative sample replaces."""

_HASH_MULTIPLIER = 0x9E3779B97F4A7C15
"""2⁶⁴ divided by the golden ratio, the multiplier of Fibonacci hashing."""
_HASH_WORD_BITS = 64
"""The width of the product whose high bits are the hash."""
_EXTRA_HASH_BITS = 4
"""Gives the hash table at least 16 slots per key, so that few absent keys collide with a member."""
_INDEX_BITS = 32
"""The number of low bits that store the index in a packed (key, index) integer."""
_INDEX_MASK = (1 << _INDEX_BITS) - 1


def add_reciprocals(triples: Triples, relation_count: int) -> Triples:
    """Return `triples`, followed by their reciprocals `(t, r + relation_count, h)` in the same order."""
    return np.concatenate([triples, triples[:, ::-1] + [0, relation_count, 0]])


def compute_endpoint_mask(triples: Triples, entity_count: int) -> Mask:
    """Return the mask, of shape (entity_count,), of the entities that are a head or a tail of `triples`."""
    mask = np.zeros(entity_count, bool)
    mask[triples[:, ::2]] = True
    return mask


def select_incident_triples(triples: Triples, entity_mask: Mask) -> Triples:
    """Return the `triples` whose head or tail is set in `entity_mask`."""
    return triples[entity_mask[triples[:, 0]] | entity_mask[triples[:, 2]]]


def deduplicate_triples(triples: Triples) -> Triples:
    """Return the sorted, distinct triples, as `np.unique(triples, axis=0)` does but ten times as fast."""
    sizes = triples.max(axis=0, initial=0) + 1
    keys = np.sort(np.ravel_multi_index(tuple(triples.T), sizes))
    return np.stack(np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], sizes), axis=1)


def concatenate_ranges(starts: Ids, counts: Ids) -> Ids:
    """Return the concatenation of `arange(start, start + count)` for each pair of `starts` and `counts`."""
    ends = np.cumsum(counts)
    return np.repeat(starts - ends + counts, counts) + np.arange(counts.sum())


class KeySet:
    """A set of non-negative integers with a vectorized membership test."""

    def __init__(self, keys: Ids) -> None:
        self._sorted_keys = np.sort(np.append(keys, np.iinfo(np.int64).max))
        # Most queried keys are absent. A sparse hash table rejects them without a binary search.
        self._hash_bits = len(keys).bit_length() + _EXTRA_HASH_BITS
        self._is_occupied = np.zeros(1 << self._hash_bits, bool)
        self._is_occupied[self._hash_keys(keys)] = True

    def _hash_keys(self, keys: Ids) -> Ids:
        products = keys.view(np.uint64) * np.uint64(_HASH_MULTIPLIER)
        return (products >> np.uint64(_HASH_WORD_BITS - self._hash_bits)).view(np.int64)

    def contains(self, keys: Ids) -> Mask:
        """Return the mask of the `keys` that are members, in the shape of `keys`."""
        is_member: Mask = self._is_occupied[self._hash_keys(keys)]
        candidates = keys[is_member]
        is_member[is_member] = self._sorted_keys[np.searchsorted(self._sorted_keys, candidates)] == candidates
        return is_member


class TripleSet:
    """A set of triples with a vectorized membership test. Entity ids must be below `entity_count`."""

    def __init__(self, triples: Triples, entity_count: int) -> None:
        self._entity_count = entity_count
        self._keys = KeySet(self._encode_keys(*triples.T))

    def _encode_keys(self, h: Ids, r: Ids, t: Ids) -> Ids:
        return (r * self._entity_count + h) * self._entity_count + t

    def contains(self, h: Ids, r: Ids, t: Ids) -> Mask:
        """Return the mask of the member triples. The heads `h`, relations `r` and tails `t` are broadcast together."""
        return self._keys.contains(self._encode_keys(h, r, t))


def subtract_triples(triples: Triples, excluded_triples: Triples, entity_count: int) -> Triples:
    """Return the `triples` that are not in `excluded_triples`, preserving their order."""
    return triples[~TripleSet(excluded_triples, entity_count).contains(*triples.T)]


class GroupedIndices:
    """The indices of `keys`, grouped by key and shuffled within each group. `sizes[key]` is a group's size."""

    def __init__(self, keys: Ids, key_count: int, rng: np.random.Generator) -> None:
        self.sizes: Ids = np.bincount(keys, minlength=key_count)
        self._starts = np.cumsum(self.sizes) - self.sizes
        # Sorting packed integers is several times faster than an argsort.
        order = rng.permutation(len(keys))
        self._indices = order[np.sort(keys[order] << _INDEX_BITS | np.arange(len(keys))) & _INDEX_MASK]

    def sample_one(self, keys: Ids, rng: np.random.Generator) -> Ids:
        """Return a uniformly sampled index for each of `keys`, whose groups must not be empty."""
        offsets = (rng.random(keys.shape) * self.sizes[keys]).astype(np.int64)
        return self._indices[self._starts[keys] + offsets]

    def sample_without_replacement(self, keys: Ids, max_count: int, rng: np.random.Generator) -> Ids:
        """Return up to `max_count` distinct indices for each of `keys`, concatenated.

        Each key's sample is a random cyclic window of its shuffled group.
        """
        sizes = self.sizes[keys]
        counts = np.minimum(sizes, max_count)
        first_offsets = (rng.random(len(keys)) * sizes).astype(np.int64)
        unwrapped_counts = np.minimum(counts, sizes - first_offsets)
        starts = self._starts[keys]
        window = concatenate_ranges(
            np.stack([starts + first_offsets, starts], 1).ravel(),
            np.stack([unwrapped_counts, counts - unwrapped_counts], 1).ravel(),
        )
        return self._indices[window]


def group_by_entity(triples: Triples, entity_count: int, rng: np.random.Generator) -> GroupedIndices:
    """Group the endpoints of `triples` by entity. Index `i` is triple `i // 2`'s head if even, or its tail if odd."""
    return GroupedIndices(triples[:, ::2].ravel(), entity_count, rng)
