"""GraphDPO with TAR: the forgetting gradient is taken after a simulated update."""

from typing import ClassVar

from pydantic import Field

from kau.unlearning.defences import add_simulated_update
from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.graphdpo import GraphDpo


class GraphDpoTar(GraphDpo):
    """Compute the forgetting gradient after one epoch of training on retained triples of the step's entities."""

    name: ClassVar[str] = "graphdpo_tar"

    neighbours: int = Field(2, ge=1)
    """Maximum number of retained triples for each entity in the simulated update."""
    update_rate: float = Field(2.0, gt=0)
    """The learning rate of the simulated update, as a multiple of the training rate."""

    def forgetting_term(self, run: Run) -> Objective:
        return add_simulated_update(super().forgetting_term(run), run, self.neighbours, self.update_rate)
