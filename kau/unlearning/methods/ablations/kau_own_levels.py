"""Individual target scores for stand-ins (B.11)."""

from typing import ClassVar

from kau.graph.index import Triples
from kau.unlearning.methods.kau import Kau
from kau.unlearning.update_sampler import UpdateSample, UpdateSampler


class KauOwnLevels(Kau):
    """Use each stand-in's original score as its target score, instead of its relation's mean."""

    name: ClassVar[str] = "kau_own_levels"

    def draw(self, sampler: UpdateSampler, directed_triples: Triples) -> UpdateSample:
        sample = super().draw(sampler, directed_triples)
        return sample._replace(target_scores=sampler.request.original.score(sample.directed_triples))
