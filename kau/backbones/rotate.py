"""RotatE (Sun et al., ICLR 2019)."""

import math
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from kau.backbones.base import Backbone, Weights, compute_distance


class RotatE(Backbone):
    """`Σₖ │hₖ·exp(iθₖ) − tₖ│`. An entity embedding stores the real parts, then the imaginary parts."""

    name: ClassVar[str] = "rotate"
    entity_parts: ClassVar[int] = 2

    distance: Literal["moduli", "l2", "l2_squared"] = "moduli"
    phase_range: float = Field(0.02, gt=0)
    """The stored value for a rotation by π. Near the entity embeddings' scale, one learning rate suits both."""

    def initial(self, n_entities: int, n_relations: int, rng: np.random.Generator) -> Weights:
        entity, relation = super().initial(n_entities, n_relations, rng)
        phases = rng.uniform(-self.phase_range, self.phase_range, relation.shape)
        return Weights(entity, torch.from_numpy(phases).float())

    def score(self, h: Tensor, r: Tensor, t: Tensor) -> Tensor:
        theta = r * (math.pi / self.phase_range)
        cos, sin = theta.cos(), theta.sin()
        real, imaginary = h.chunk(2, dim=-1)
        rotated = torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], dim=-1)
        return compute_distance(rotated - t, self.distance)
