"""GraphDPO with NTK projection."""

from typing import ClassVar

from pydantic import Field

from kau.unlearning.defences import projected
from kau.unlearning.methods.base import Objective, Run
from kau.unlearning.methods.graphdpo import GraphDpo


class GraphDpoNtk(GraphDpo):
    name: ClassVar[str] = "graphdpo_ntk"

    known: int = Field(16, ge=1)
    """Retained edges drawn at an entity."""
    iterations: int = Field(10, ge=1)

    def forgetting_term(self, run: Run) -> Objective:
        return projected(super().forgetting_term(run), run, self.freedom(run.request), self.known, self.iterations)
