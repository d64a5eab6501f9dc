"""A solve for each entity, in place of the joint one."""

from typing import ClassVar

import numpy as np

from kau.graph.index import Triples
from kau.unlearning.methods.kau import Kau
from kau.unlearning.update_sampler import UpdateSample, UpdateSampler, concatenate_samples


class KauPerEntity(Kau):
    """Solve for each entity's response independently."""

    name: ClassVar[str] = "kau_per_entity"

    def draw(self, sampler: UpdateSampler, directed_triples: Triples) -> UpdateSample:
        """Include a triple between two involved entities once for each, which makes `ΦΦᵀ` block-diagonal."""
        sampled_triples, target_scores, endpoint_mask, _ = super().draw(sampler, directed_triples)
        shared_indices = np.flatnonzero(endpoint_mask.all(axis=1) & (sampled_triples[:, 0] != sampled_triples[:, 2]))
        endpoint_mask[shared_indices, 1] = False
        return concatenate_samples(
            UpdateSample(sampled_triples, target_scores, endpoint_mask),
            UpdateSample(
                sampled_triples[shared_indices], target_scores[shared_indices], ~endpoint_mask[shared_indices]
            ),
        )
