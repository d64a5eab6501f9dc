"""Scores and ranks from a backbone's score function."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding

from kau.backbones.base import Weights
from kau.engine.base import Engine, ScoreJacobian
from kau.engine.optimizer import Algorithm, Optimizer, TrainableParameters
from kau.engine.torch.jacobian import DenseJacobian
from kau.engine.torch.optimizer import DenseOptimizer
from kau.graph.index import HEAD, TAIL, Ids, Mask, Triples, concatenate_ranges
from kau.graph.queries import Queries

_CPU_BLOCK_ELEMENTS = 1 << 22
"""The number of embedding components scored at once on a CPU. It bounds memory use and keeps a block in cache."""
_GPU_BLOCK_ELEMENTS = 1 << 26
"""The number of embedding components scored at once on a GPU. It bounds memory use."""


def _get_block_size(weights: Weights) -> int:
    """Return the number of triples to score at once."""
    element_count = _GPU_BLOCK_ELEMENTS if weights.entity.is_cuda else _CPU_BLOCK_ELEMENTS
    return max(1, element_count // weights.entity.shape[1])


class TorchEngine(Engine):
    """The engine that calls `Backbone.score` and differentiates it with autograd."""

    def score(self, weights: Weights, triples: Triples, negatives: Ids | None = None) -> Tensor:
        device = weights.entity.device
        h, r, t = torch.as_tensor(np.ascontiguousarray(triples), device=device).T[:, :, None]
        if negatives is not None:
            encoded_negatives = torch.as_tensor(negatives, device=device)
            is_head, replacement = encoded_negatives % 2 == HEAD, encoded_negatives // 2
            h = torch.cat([h, torch.where(is_head, replacement, h)], dim=1)
            t = torch.cat([t, torch.where(is_head, t, replacement)], dim=1)
        block_size = max(1, _get_block_size(weights) // h.shape[1])
        score_blocks = []
        for endpoints, relation in zip(torch.stack([h, t]).split(block_size, dim=1), r.split(block_size), strict=True):
            head, tail = embedding(endpoints, weights.entity)
            score_blocks.append(self.backbone.score(head, embedding(relation, weights.relation), tail))
        return torch.cat(score_blocks)[:, 0] if negatives is None else torch.cat(score_blocks)

    def create_optimizer(
        self, weights: Weights, trainable: TrainableParameters, algorithm: Algorithm = "adam"
    ) -> Optimizer:
        return DenseOptimizer(self.score, weights, trainable, algorithm)

    def compute_jacobian(self, weights: Weights, directed_triples: Triples, endpoint_mask: Mask) -> ScoreJacobian:
        return DenseJacobian(self.backbone, weights, directed_triples, endpoint_mask)

    @torch.no_grad()
    def _compute_ranks(self, weights: Weights, queries: Queries) -> NDArray[np.float32]:
        ranks = np.empty(len(queries.anchor), np.float32)
        block_size = max(1, _get_block_size(weights) // len(weights.entity))
        for side in (TAIL, HEAD):
            query_indices = np.flatnonzero(queries.side == side)
            blocks = [
                self._rank_block(weights, queries, query_indices[i : i + block_size], side)
                for i in range(0, len(query_indices), block_size)
            ]
            if blocks:
                ranks[query_indices] = torch.cat(blocks).cpu().numpy()
        return ranks

    def _rank_block(self, weights: Weights, queries: Queries, query_indices: Ids, side: int) -> Tensor:
        anchor = weights.entity[queries.anchor[query_indices], None]
        r = weights.relation[queries.relation[query_indices], None]
        score = self.backbone.score
        candidate_blocks = weights.entity[None].split(_get_block_size(weights), dim=1)
        scores = torch.cat(
            [
                score(anchor, r, candidates) if side == TAIL else score(candidates, r, anchor)
                for candidates in candidate_blocks
            ],
            dim=1,
        )
        has_nan = scores.isnan().any(1)

        row_indices = np.arange(len(query_indices))
        answer_counts = queries.stop[query_indices] - queries.start[query_indices]
        target_scores = scores[row_indices, queries.target[query_indices], None]
        # NaN excludes an entity from the count, because it is neither less than nor equal to the target's score.
        scores[row_indices, queries.target[query_indices]] = torch.nan
        filtered_entities = queries.answers[concatenate_ranges(queries.start[query_indices], answer_counts)]
        scores[np.repeat(row_indices, answer_counts), filtered_entities] = torch.nan
        ranks = 1 + (scores < target_scores).sum(1) + (scores == target_scores).sum(1) / 2
        return torch.where(has_nan, torch.nan, ranks)
