"""Splitting a graph into the forget set F, the never-trained set U, the retain set K and their evaluation subsets."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field

from kau.graph.index import Triples, deduplicate_triples
from kau.graph.queries import RankingFilter
from kau.graph.triples import read_triples
from kau.graph.vocabulary import Vocabulary
from kau.support.arrays import read_arrays, write_arrays
from kau.support.config import BaseConfig
from kau.support.errors import KauError
from kau.support.files import StrPath
from kau.support.randomness import create_rng

_FORMAT_VERSION = 1
"""The version of the split file's format."""
_ROUNDING_TOLERANCE = 1e-6
"""Keeps a floating-point product such as 0.29 × 100 from rounding down to 28."""
_SUBSET_DIVISOR = 3
"""The probe and each development subset have at most a third of the set that they are sampled from."""
_MIN_FORGET_COUNT = 2 * _SUBSET_DIVISOR
"""The smallest forget set whose probe has a triple in each half."""


class SplitConfig(BaseConfig):
    """The seed of a split and the sizes of its subsets."""

    seed: int = Field(0, ge=0)
    forget: float = Field(0.1, gt=0, le=0.5)
    """The fraction of the training triples in F, rounded down."""
    request: Literal["facts", "entities", "hubs"] = "facts"
    """F is random triples, all triples of random entities, or all triples of the entities with the highest degrees."""
    never_trained: float = Field(0.022, ge=0, le=0.25)
    """The fraction of the training triples in U."""
    probe: int = Field(1000, ge=2)
    """The number of probe triples: half select the update, and half are reported. At most a third of F."""
    development: int = Field(3000, ge=1)
    """The number of triples of F, and of K, that methods and tuning may rank. At most a third of each set."""
    retain_development: int = Field(3000, ge=1)
    """An additional limit on the development triples of K. Retained MRR needs fewer triples than depth does."""
    retain_report: int = Field(10000, ge=1)
    """The number of triples of K on which retained MRR is reported."""


@dataclass(frozen=True)
class Split:
    """A graph's triples in disjoint subsets, which `docs/concepts.md` defines."""

    vocabulary: Vocabulary
    selection: Triples
    """The probe's selection half."""
    report: Triples
    """The probe's report half."""
    forget_dev: Triples
    forget_rest: Triples
    retain_dev: Triples
    retain_report: Triples
    retain_rest: Triples
    never_trained: Triples
    valid: Triples
    test: Triples

    @cached_property
    def forget(self) -> Triples:
        """The forget set F, sorted so that its order does not reveal which triples are in the probe."""
        return deduplicate_triples(np.concatenate([self.selection, self.forget_dev, self.forget_full]))

    @cached_property
    def retain(self) -> Triples:
        """The retain set K."""
        return np.concatenate([self.retain_dev, self.retain_report, self.retain_rest])

    @property
    def probe(self) -> Triples:
        """The probe's selection half, followed by its report half."""
        return np.concatenate([self.selection, self.report])

    @property
    def forget_full(self) -> Triples:
        """The triples of F that neither tuning nor selection uses, starting with the report half."""
        return np.concatenate([self.report, self.forget_rest])

    @cached_property
    def filter(self) -> RankingFilter:
        """The ranking filter of all true triples, which is the same for every model."""
        triples = np.concatenate([self.forget, self.retain, self.never_trained, self.valid, self.test])
        return RankingFilter(triples, *self.vocabulary.sizes)

    def save(self, path: StrPath) -> None:
        """Write the split to a safetensors file atomically."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        write_arrays(path, "split", _FORMAT_VERSION, {**arrays, "vocabulary": self.vocabulary.to_array()}, {})

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that `save` wrote. Raises `KauError` if it is missing or invalid."""
        arrays, _ = read_arrays(path, "split", _FORMAT_VERSION)
        return cls(Vocabulary.from_array(arrays.pop("vocabulary")), **arrays)


def split_files(train: StrPath, valid: StrPath, test: StrPath, settings: SplitConfig, columns: str = "hrt") -> Split:
    """Read three triples files and return their `split_graph`. `columns` is as in `read_triples`."""
    parts = [read_triples(path, columns).triples for path in (train, valid, test)]
    vocabulary = Vocabulary.from_triples([triple for part in parts for triple in part])
    encoded_parts = [vocabulary.encode(part).triples for part in parts]
    return split_graph(vocabulary, encoded_parts[0], encoded_parts[1], encoded_parts[2], settings)


def split_graph(vocabulary: Vocabulary, train: Triples, valid: Triples, test: Triples, settings: SplitConfig) -> Split:
    """Split `train` into F, U and K and their subsets. Raises `KauError` if F would be too small for a probe."""
    forget_count = int(settings.forget * len(train) + _ROUNDING_TOLERANCE)
    never_trained_count = int(settings.never_trained * len(train) + _ROUNDING_TOLERANCE)
    if forget_count < _MIN_FORGET_COUNT:
        raise KauError(
            f"forget={settings.forget:g} of {len(train)} training triples is too few to forget; "
            f"at least {_MIN_FORGET_COUNT} are needed"
        )
    shuffled_triples = create_rng(settings.seed, "split").permutation(train)
    if settings.request != "facts":
        shuffled_triples, forget_count = _partition_by_entities(shuffled_triples, forget_count, settings)
    forget, never_trained, retain = np.split(shuffled_triples, [forget_count, forget_count + never_trained_count])
    probe_half_size = min(settings.probe, len(forget) // _SUBSET_DIVISOR) // 2
    forget_sizes = [probe_half_size, probe_half_size, min(settings.development, len(forget) // _SUBSET_DIVISOR)]
    retain_sizes = [
        min(settings.development, settings.retain_development, len(retain) // _SUBSET_DIVISOR),
        settings.retain_report,
    ]
    selection, report, forget_dev, forget_rest = np.split(forget, np.cumsum(forget_sizes))
    retain_dev, retain_report, retain_rest = np.split(retain, np.cumsum(retain_sizes))
    return Split(
        vocabulary, selection, report, forget_dev, forget_rest, retain_dev, retain_report, retain_rest,
        never_trained, valid, test,
    )  # fmt: skip


def _partition_by_entities(triples: Triples, min_count: int, settings: SplitConfig) -> tuple[Triples, int]:
    """Move all triples of the first entities in the request's order to the front, until `min_count` are moved.

    Returns the reordered triples and the number that were moved.
    """
    degrees = np.bincount(triples[:, ::2].ravel())
    entity_order = np.argsort(-degrees, kind="stable")
    if settings.request != "hubs":
        entity_order = create_rng(settings.seed, "entities").permutation(entity_order)
    entity_ranks = np.argsort(entity_order)
    triple_ranks = entity_ranks[triples[:, ::2]].min(axis=1)
    is_selected = triple_ranks <= np.sort(triple_ranks)[min_count - 1]
    return np.concatenate([triples[is_selected], triples[~is_selected]]), int(is_selected.sum())
