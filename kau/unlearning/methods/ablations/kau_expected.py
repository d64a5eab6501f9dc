"""The expected update sample, in place of a random one."""

from typing import ClassVar

import numpy as np
import torch

from kau.graph.index import Triples
from kau.unlearning.methods.kau import Kau
from kau.unlearning.update_sampler import UpdateSample, UpdateSampler, concatenate_samples

_UNLIMITED_COUNT = 1 << 62
"""A sample size above any entity's degree, which selects all of its retained triples."""


class KauExpected(Kau):
    """Solve over every candidate triple, weighted by its probability of being sampled."""

    name: ClassVar[str] = "kau_expected"

    def draw(self, sampler: UpdateSampler, directed_triples: Triples) -> UpdateSample:
        retained_sample = sampler.sample_retained_triples(directed_triples, _UNLIMITED_COUNT)
        stand_in_sample = sampler.sample_stand_ins(directed_triples, self.pool)
        stand_in_probabilities = np.full(len(stand_in_sample.directed_triples), min(1, self.stand_ins / self.pool))
        probabilities = np.concatenate(
            [
                sampler.compute_inclusion_probabilities(directed_triples, self.known, retained_sample.directed_triples),
                stand_in_probabilities,
            ]
        )
        candidate_triples, target_scores, endpoint_mask, _ = concatenate_samples(retained_sample, stand_in_sample)
        nonzero_indices = np.flatnonzero(probabilities)
        return UpdateSample(
            candidate_triples[nonzero_indices],
            target_scores[nonzero_indices],
            endpoint_mask[nonzero_indices],
            torch.from_numpy(probabilities[nonzero_indices]).to(target_scores),
        )
