"""The updates that an audit applies: some of the grid's, and four that no method was tuned for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kau.auditing.grid import Grid, Update

_DEFAULT_UPDATE = Update(never_trained=1, neighbours=1, others=0, rate=2)
"""The workflow suite's slow update, which the scenarios outside the grid modify."""
_FAST_UPDATE = Update(never_trained=1, neighbours=4, others=0, rate=5)
"""The workflow suite's first update, on which the learning of new triples is measured."""
_DEFAULT_EPOCHS = 20
"""Epochs of `_DEFAULT_UPDATE`, the same as a grid's default."""
_FAST_EPOCHS = 10
"""Epochs of `_FAST_UPDATE`."""
_INTERMEDIATE_EPOCH_DIVISOR = 5
"""A scenario's epoch count divided by this, rounded up, is its intermediate evaluation epoch."""


class UpdateScenario(NamedTuple):
    """An update and its duration. `iterate_relearning` gives the off-grid scenarios their special behaviour."""

    name: str
    update: Update = _DEFAULT_UPDATE
    epochs: int = _DEFAULT_EPOCHS

    @property
    def evaluation_epochs(self) -> list[int]:
        """The epochs after which an examination ranks triples: the first, one after a fifth of them, and the last."""
        return sorted({1, -(-self.epochs // _INTERMEDIATE_EPOCH_DIVISOR), self.epochs})


SGD = UpdateScenario("sgd")
"""Uses plain gradient descent instead of Adam."""
LONG_SCENARIO = UpdateScenario("longer", epochs=100)
"""Runs five times the default number of epochs."""
SIBLING_SCENARIO = UpdateScenario("aimed")
"""Trains on retained answers to the forgotten triples' queries, instead of random neighbours."""
NORM_RESET_SCENARIO = UpdateScenario("norms-reset")
"""First rescales the entity embeddings to the original's norms."""
OFF_GRID_SCENARIOS = {
    scenario.name: scenario for scenario in (SGD, LONG_SCENARIO, SIBLING_SCENARIO, NORM_RESET_SCENARIO)
}


def create_grid_scenarios(updates: Iterable[Update], epochs: int) -> list[UpdateScenario]:
    """Return a scenario of `epochs` epochs for each of `updates`."""
    return [UpdateScenario(update.name, update, epochs) for update in updates]


def get_workflow_suite(kind: str) -> list[UpdateScenario]:
    """Return a fast and a slow update and, if `kind` is `outside`, the four scenarios outside the grid."""
    scenarios = [
        *create_grid_scenarios([_FAST_UPDATE], _FAST_EPOCHS),
        *create_grid_scenarios([_DEFAULT_UPDATE], _DEFAULT_EPOCHS),
    ]
    return [*scenarios, *OFF_GRID_SCENARIOS.values()] if kind == "outside" else scenarios


def get_audit_suite(full: bool) -> list[UpdateScenario]:
    """Return the scenarios of `kau audit`: 4 grid updates and the norm reset, or if `full` 48 and all others.

    The first has the highest learning rate, because the `learning` check is measured on it.
    """
    if full:
        grid = Grid(never_trained=[1, 2 / 3, 1 / 3], neighbours=[1, 4], others=[0, 0.04], rate=[5, 2, 1, 0.5])
        return [*create_grid_scenarios(grid.updates, grid.epochs), *OFF_GRID_SCENARIOS.values()]
    grid = Grid(never_trained=[1], neighbours=[1, 4], others=[0], rate=[5, 1])
    return [*create_grid_scenarios(grid.updates, grid.epochs), NORM_RESET_SCENARIO]


def list_evaluation_points(suite: Sequence[UpdateScenario]) -> list[tuple[str, int]]:
    """Return the scenario name and the epoch of each row of `Examination.relearned`."""
    return [(scenario.name, epoch) for scenario in suite for epoch in scenario.evaluation_epochs]
