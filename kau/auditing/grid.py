"""The configurations of the update that follows a release."""

from itertools import product
from typing import Annotated, NamedTuple

from pydantic import Field

from kau.support.config import BaseConfig

_EVALUATION_FRACTIONS = 0.05, 0.1, 0.2, 0.35, 0.6, 1
"""Evaluation epochs, as fractions of an update's epochs. They are densest at the start, where Leak changes fastest."""

Fraction = Annotated[float, Field(ge=0, le=1)]


class Update(NamedTuple):
    """The training triples and the learning rate of one update."""

    never_trained: float
    """The fraction of U."""
    neighbours: int
    """The maximum number of retained triples for each involved entity."""
    others: float
    """Other retained triples, as a fraction of K."""
    rate: float
    """The learning rate, as a multiple of the training rate."""

    @property
    def name(self) -> str:
        """The identifier in file names and tables, such as `u1-n4-o0-r2`."""
        return f"u{self.never_trained:.3g}-n{self.neighbours}-o{self.others:g}-r{self.rate:g}"


Neighbours = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]
Rates = Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=1)]


class BaseGrid(BaseConfig):
    """The settings of a grid that do not depend on the backbone."""

    never_trained: list[Fraction] = Field(min_length=1)
    """The fraction of U."""
    others: list[Fraction] = Field(min_length=1)
    """Other retained triples, as a fraction of K."""
    epochs: int = Field(20, ge=1)
    seed: int = Field(0, ge=0)
    selection: int = Field(4000, ge=1)
    """Development triples of F on which the update and epoch of `leak_full` are chosen."""


class Grid(BaseGrid):
    """Every combination of the levels of four factors."""

    neighbours: Neighbours
    """Retained triples sampled for each involved entity."""
    rate: Rates | dict[int, Rates]
    """The learning rate, as a multiple of the training rate: the same for every count of neighbours, or for each."""

    def get_rates(self, neighbour_count: int) -> list[float]:
        """Return the multiples of the training rate that the grid combines with `neighbour_count`."""
        return self.rate[neighbour_count] if isinstance(self.rate, dict) else self.rate

    @property
    def evaluation_epochs(self) -> list[int]:
        """The epochs after which the `selection` triples are ranked."""
        return sorted({max(1, round(fraction * self.epochs)) for fraction in _EVALUATION_FRACTIONS})

    @property
    def updates(self) -> list[Update]:
        """All combinations of the levels, with `rate` varying fastest."""
        return [
            Update(never_trained, neighbours, others, rate)
            for never_trained, neighbours, others in product(self.never_trained, self.neighbours, self.others)
            for rate in self.get_rates(neighbours)
        ]
