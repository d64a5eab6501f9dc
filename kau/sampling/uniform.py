"""Uniform negative sampling."""

from typing import NamedTuple

import numpy as np

from kau.graph.index import HEAD, Ids

_WORD_BITS = 32
"""Random bits per negative sample."""


class UniformSampler(NamedTuple):
    """Samples replacement entities uniformly, without filtering out true triples."""

    entity_count: int
    negative_count: int
    """The number of negative samples per triple."""
    tails_only: bool = False

    def sample_negatives(self, triple_count: int, rng: np.random.Generator) -> Ids:
        """Return replacements of a head or a tail, as `2 * entity + side`, of shape (triple_count, negative_count)."""
        sample_count = triple_count * self.negative_count
        # Scaling raw 32-bit words is three times as fast as `rng.integers`, which is measurable in a step.
        words = rng.bit_generator.random_raw((sample_count + 1) // 2).view(np.uint32)
        negatives = (words[:sample_count] * np.int64(2 * self.entity_count) >> _WORD_BITS).reshape(
            -1, self.negative_count
        )
        return negatives & ~HEAD if self.tails_only else negatives
