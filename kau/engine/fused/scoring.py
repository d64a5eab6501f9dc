"""Scores of triples and their negative samples."""

import numpy as np

from kau.engine.fused.algebra import ONE, compute_distance
from kau.engine.fused.backbones.base import Kernels, Layout
from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import Array, Row, allocate_scratch, get_row, slice_row
from kau.engine.fused.matrix import EmbeddingMatrix, prefetch_embedding, read_embedding
from kau.engine.fused.threads import get_worker_range, parallelize_kernel

_RELATION_PREFETCH_DISTANCE = 2
"""How many relations ahead an embedding is prefetched."""
_TRIPLE_PREFETCH_DISTANCE = 3
"""How many triples ahead the entities are prefetched without negative samples. With them, the distance is 1."""


@inline
def get_side_sign(side: int) -> float:
    """Return +1 for a tail query, which applies the relation, and −1 for a head query, which applies its inverse."""
    return -ONE if side else ONE


@inline
def get_triple_entity(triples: Array, negatives: Array, i: int, j: int) -> tuple[int, int]:
    """Return entity `j` of triple `i`, and the side of the query for which it is a candidate.

    Entity 0 is the head, whose side is unused. Entity 1 is the tail, and the negative samples follow.
    """
    return (triples[i, 2 * j], 0) if j < 2 else (negatives[i, j - 2] >> 1, negatives[i, j - 2] & 1)


@inline
def read_projected_entity(
    layout: Layout, entities: EmbeddingMatrix, kernels: Kernels, entity: int, relation: Row, embedding: Row, out: Row
) -> Row:
    """Read `entity` into `embedding`, and return its projection for `relation`, stored in `embedding` or `out`."""
    read_embedding(entities, entity, embedding, layout.entity_norm)
    return kernels.project_entity(embedding, relation, out)


def find_used_relations(triples: Array, negatives: Array, entity_count: int, relation_count: int) -> Array:
    """Return the distinct relations. Raises `IndexError` for an id out of range, which kernels do not check."""
    is_used = np.zeros(relation_count, np.bool_)
    used_relations = np.empty(relation_count + 1, np.int64)
    used_count = 0
    for i in range(len(triples)):
        head, relation, tail = triples[i, 0], triples[i, 1], triples[i, 2]
        if not (0 <= head < entity_count and 0 <= relation < relation_count and 0 <= tail < entity_count):
            raise IndexError("triples contains an id that is out of range for the embedding matrices")
        used_relations[used_count] = relation
        used_count += not is_used[relation]
        is_used[relation] = True
    sign_bits = 0
    for negative in negatives.reshape(-1):
        sign_bits |= negative | (2 * entity_count - 1 - negative)
    if sign_bits < 0:
        raise IndexError("negatives contains an id that is out of range for the entity embedding matrix")
    return used_relations[:used_count]


@parallelize_kernel
def prepare_relations(
    worker: int, worker_count: int, kernels: Kernels, relations: EmbeddingMatrix, used_relations: Array, out: Array
) -> None:
    """Write the prepared form of each of `used_relations` to its row of `out`."""
    stored = allocate_scratch(relations.vector_count)
    start, stop = get_worker_range(worker, worker_count, len(used_relations))
    for i in range(start, stop):
        prefetch_embedding(relations, used_relations[min(i + _RELATION_PREFETCH_DISTANCE, stop - 1)])
        read_embedding(relations, used_relations[i], stored, 0)
        kernels.prepare_relation(stored, get_row(out, used_relations[i]))


@parallelize_kernel
def score_triples(
    worker: int,
    worker_count: int,
    kernels: Kernels,
    layout: Layout,
    entities: EmbeddingMatrix,
    prepared_relations: Array,
    triples: Array,
    negatives: Array,
    out: Array,
) -> None:
    """Write the score of each triple and of its negative samples to `out`, of shape (n, 1 + k)."""
    vector_count = entities.vector_count
    embedding = allocate_scratch(vector_count)
    projection = allocate_scratch(vector_count)
    queries = allocate_scratch(2 * vector_count)
    start, stop = get_worker_range(worker, worker_count, len(triples))
    for i in range(start, stop):
        relation = get_row(prepared_relations, triples[i, 1])
        prefetch_index = min(i + (1 if negatives.shape[1] else _TRIPLE_PREFETCH_DISTANCE), stop - 1)
        for j in range(2 + negatives.shape[1]):
            prefetch_embedding(entities, get_triple_entity(triples, negatives, prefetch_index, j)[0])
            entity, side = get_triple_entity(triples, negatives, i, j)
            projected = read_projected_entity(layout, entities, kernels, entity, relation, embedding, projection)
            if j == 0 or (j == 1 and negatives.shape[1]):
                kernels.apply_relation(projected, relation, get_side_sign(j), slice_row(queries, j, vector_count))
            if j:
                out[i, j - 1] = compute_distance(layout.distance, slice_row(queries, side, vector_count), projected)
