"""The input of an unlearning method."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from kau.graph.index import Ids, Mask, Triples, compute_endpoint_mask, select_incident_triples
from kau.graph.queries import Queries, RankingFilter
from kau.graph.ranks import compute_mrr
from kau.graph.split import Split
from kau.model.model import Model
from kau.training.evaluation import compute_ranks, create_queries


@dataclass(frozen=True, eq=False)
class Request:
    """The original model and its triples.

    It excludes the oracle, the never-trained triples and the update, so no method can use them.
    """

    original: Model
    forget: Triples
    """The forget set F."""
    retain: Triples
    """The retain set K."""
    forget_dev: Triples
    """The development subset of F."""
    retain_dev: Triples
    """The development subset of K."""
    holdout: Triples = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """Optional true triples that the original was not trained on. The workflow provides none."""

    @classmethod
    def from_split(cls, original: Model, split: Split) -> Self:
        """Create the request for `split.forget`, with no held-out triples."""
        return cls(original, split.forget, split.retain, split.forget_dev, split.retain_dev)

    @cached_property
    def cache(self) -> dict[Hashable, Any]:
        """Results that a method stores for reuse in later tuning trials."""
        return {}

    @cached_property
    def involved(self) -> Mask:
        """Mask over entities: true for the heads and tails of F."""
        return compute_endpoint_mask(self.forget, self.original.n_entities)

    @cached_property
    def degrees(self) -> Ids:
        """Each entity's number of retained triples."""
        return np.bincount(self.retain[:, ::2].ravel(), minlength=self.original.n_entities)

    def restrict_to_neighbourhood(self) -> Self:
        """Return a copy whose `retain` has only the triples that contain an involved entity."""
        return replace(self, retain=select_incident_triples(self.retain, self.involved))

    @cached_property
    def forget_edges(self) -> Triples:
        """F as directed triples, including the inverses if the backbone is reciprocal."""
        return self.original.to_directed(self.forget)

    @cached_property
    def retain_edges(self) -> Triples:
        """K as directed triples."""
        return self.original.to_directed(self.retain)

    @cached_property
    def retain_scores(self) -> Tensor:
        """The original's scores `s(θ₀)` of `retain_edges`."""
        with torch.no_grad():
            return self.original.score(self.retain_edges)

    @cached_property
    def filter(self) -> RankingFilter:
        """The ranking filter, which contains only `forget`, `retain` and `holdout`."""
        return RankingFilter(np.concatenate([self.forget, self.retain, self.holdout]), *self.original.vocabulary.sizes)

    @cached_property
    def _development_queries(self) -> Queries:
        return create_queries(self.original, np.concatenate([self.forget_dev, self.retain_dev]), self.filter)

    @cached_property
    def _forget_queries(self) -> Queries:
        return create_queries(self.original, self.forget_dev, self.filter)

    def compute_development_mrr(self, model: Model) -> tuple[float, float]:
        """Return the forget MRR and the retained MRR on the development subsets, filtered by `filter`."""
        forget_ranks, retain_ranks = np.split(compute_ranks(model, self._development_queries), [len(self.forget_dev)])
        return compute_mrr(forget_ranks), compute_mrr(retain_ranks)

    def compute_forget_mrr(self, model: Model) -> float:
        """Return the MRR on `forget_dev`, filtered by `filter`."""
        return compute_mrr(compute_ranks(model, self._forget_queries))
