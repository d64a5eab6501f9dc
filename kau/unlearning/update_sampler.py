"""The update sample: retained triples of some entities, and stand-ins for triples that have not arrived yet."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kau.graph.index import GroupedIndices, Ids, Mask, Triples, TripleSet, compute_endpoint_mask, group_by_entity
from kau.model.model import Model
from kau.unlearning.request import Request

_CHUNK_SIZE = 1 << 14
"""Maximum number of stand-ins whose candidates are scored in one call."""


class UpdateSample(NamedTuple):
    """The `n` directed triples on which a future update is assumed to train."""

    directed_triples: Triples
    target_scores: Tensor
    """`ℓ`: the score to which the update is assumed to lower each triple's score."""
    endpoint_mask: Mask
    """Shape `(n, 2)`: which heads and tails the response may change."""
    inclusion_probabilities: Tensor | None = None
    """Each triple's weight in the solve, or `None` if all weights are 1."""


def concatenate_samples(first: UpdateSample, second: UpdateSample) -> UpdateSample:
    """Return the triples of `first` followed by those of `second`, without inclusion probabilities."""
    return UpdateSample(
        np.concatenate([first.directed_triples, second.directed_triples]),
        torch.cat([first.target_scores, second.target_scores]),
        np.concatenate([first.endpoint_mask, second.endpoint_mask]),
    )


class UpdateSampler:
    """Samples retained triples and stand-ins for a request. Call `rebuild_pool` before `sample_stand_ins`."""

    def __init__(self, request: Request, rng: np.random.Generator) -> None:
        self.request = request
        self._rng = rng
        self._retained_triples = request.retain_edges
        entity_count = request.original.n_entities
        relation_count = len(request.original.weights.relation)
        self._endpoints_by_entity = group_by_entity(self._retained_triples, entity_count, rng)
        self._triples_by_relation = GroupedIndices(self._retained_triples[:, 1], relation_count, rng)
        self._true_triples = TripleSet(np.concatenate([self._retained_triples, request.forget_edges]), entity_count)
        score_sums = np.bincount(self._retained_triples[:, 1], request.retain_scores.cpu().numpy(), relation_count)
        self._relation_mean_scores = torch.from_numpy(score_sums / self._triples_by_relation.sizes.clip(1)).to(
            request.retain_scores
        )
        # A stand-in is derived from a retained triple of its entity, so an entity without any has no pool.
        self._has_pool = request.involved & (self._endpoints_by_entity.sizes > 0)
        self._pool = np.empty((0, 0, 3), np.int64)

    def _compute_entity_mask(self, triples: Triples) -> Mask:
        return compute_endpoint_mask(triples, len(self._has_pool))

    def _create_sample(self, directed_triples: Triples, target_scores: Tensor) -> UpdateSample:
        return UpdateSample(directed_triples, target_scores, self.request.involved[directed_triples[:, ::2]])

    def sample_retained_triples(self, triples: Triples, max_count: int) -> UpdateSample:
        """Sample up to `max_count` retained directed triples for each entity of `triples`.

        Their target scores are their original scores.
        """
        is_sampled = np.zeros(len(self._retained_triples), bool)
        entities = np.flatnonzero(self._compute_entity_mask(triples))
        is_sampled[self._endpoints_by_entity.sample_without_replacement(entities, max_count, self._rng) // 2] = True
        indices = np.flatnonzero(is_sampled)
        return self._create_sample(self._retained_triples.take(indices, axis=0), self.request.retain_scores[indices])

    def compute_inclusion_probabilities(
        self, triples: Triples, max_count: int, retained_triples: Triples
    ) -> NDArray[np.float64]:
        """Return the probability of each of `retained_triples` in `sample_retained_triples(triples, max_count)`."""
        entity_probabilities = self._compute_entity_mask(triples) * np.minimum(
            1, max_count / self._endpoints_by_entity.sizes.clip(1)
        )
        return 1 - (1 - entity_probabilities[retained_triples[:, ::2]]).prod(axis=1)

    def sample_stand_ins(self, triples: Triples, max_count: int) -> UpdateSample:
        """Sample up to `max_count` stand-ins from the pool for each entity of `triples`.

        A stand-in's target score is the mean original score of its relation's retained triples.
        """
        entity_indices = np.flatnonzero(self._compute_entity_mask(triples)[self._has_pool])
        pool_size = self._pool.shape[1]
        pool_indices = (
            self._rng.integers(0, pool_size, (len(entity_indices), 1)) + np.arange(min(max_count, pool_size))
        ) % pool_size
        directed_triples = self._pool[entity_indices[:, None], pool_indices].reshape(-1, 3)
        directed_triples = directed_triples[directed_triples[:, 1] >= 0]
        return self._create_sample(directed_triples, self._relation_mean_scores[directed_triples[:, 1]])

    def rebuild_pool(self, model: Model, size: int, partners: int) -> None:
        """Create `size` stand-ins for each involved entity, each the best of `partners` candidates under `model`."""
        endpoint_indices = self._endpoints_by_entity.sample_one(
            np.repeat(np.flatnonzero(self._has_pool), size), self._rng
        )
        chunks = np.array_split(endpoint_indices, 1 + len(endpoint_indices) // _CHUNK_SIZE)
        self._pool = np.concatenate([self._create_stand_ins(model, chunk, partners) for chunk in chunks]).reshape(
            -1, size, 3
        )

    @torch.no_grad()
    def _create_stand_ins(self, model: Model, endpoint_indices: Ids, candidate_count: int) -> Triples:
        """Create a stand-in for each endpoint of a retained triple, with that endpoint's entity, side and relation.

        The other entity is the best-scoring of `candidate_count` entities that occur on that side of the relation. If
        every candidate forms a retained or a forgotten triple, the stand-in's relation is set to −1.
        """
        triple_indices, fixed_endpoint = np.divmod(endpoint_indices, 2)
        directed_triples = self._retained_triples.take(triple_indices, axis=0)
        row_indices = np.arange(len(endpoint_indices))
        replaced_column = 2 - 2 * fixed_endpoint
        relations = np.broadcast_to(directed_triples[:, 1:2], (len(directed_triples), candidate_count))
        candidates = self._retained_triples.ravel()[
            3 * self._triples_by_relation.sample_one(relations, self._rng) + replaced_column[:, None]
        ]
        # A negative's side equals `fixed_endpoint`: side 0 replaces the tail, and endpoint 0 is the head.
        scores = model.score(directed_triples, 2 * candidates + fixed_endpoint[:, None])[:, 1:].cpu().numpy()
        is_tail_fixed = fixed_endpoint[:, None] == 1
        fixed_entity = directed_triples[row_indices, 2 * fixed_endpoint, None]
        is_true = self._true_triples.contains(
            np.where(is_tail_fixed, candidates, fixed_entity),
            relations,
            np.where(is_tail_fixed, fixed_entity, candidates),
        )
        best_indices = np.where(is_true, np.inf, scores).argmin(axis=1)
        directed_triples[row_indices, replaced_column] = candidates[row_indices, best_indices]
        directed_triples[is_true[row_indices, best_indices], 1] = -1
        return directed_triples
