"""The triples that an audit updates a model on and ranks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kau.graph.index import Triples
from kau.graph.queries import RankingFilter
from kau.graph.split import Split
from kau.graph.vocabulary import Vocabulary


@dataclass(frozen=True)
class AuditDataset:
    """The triple sets of an audit, as ids in `vocabulary`."""

    vocabulary: Vocabulary
    forget: Triples
    """The forget set F."""
    reported: Triples
    """The triples of F that may be ranked, because tuning did not use them."""
    retain: Triples
    """The retain set K."""
    never_trained: Triples
    """The never-trained set U, on which the updates train."""
    test: Triples
    valid: Triples
    """True triples that are only filtered out of rankings."""

    @classmethod
    def from_split(cls, split: Split) -> Self:
        """Create the dataset of a workflow split, with `split.forget_full` as the reported triples."""
        subsets = split.forget, split.forget_full, split.retain, split.never_trained, split.test, split.valid
        return cls(split.vocabulary, *subsets)

    @cached_property
    def filter(self) -> RankingFilter:
        """The ranking filter, which contains all true triples, including F and U."""
        triples = np.concatenate([self.forget, self.retain, self.never_trained, self.valid, self.test])
        return RankingFilter(triples, *self.vocabulary.sizes)
