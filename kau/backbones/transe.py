"""TransE (Bordes et al., NeurIPS 2013)."""

from typing import ClassVar, Literal

from pydantic import Field
from torch import Tensor

from kau.backbones.base import Backbone, compute_distance, normalize_embeddings


class TransE(Backbone):
    """`‖n(h) + n(r) − n(t)‖₁`, where `n` scales to unit norm."""

    name: ClassVar[str] = "transe"

    distance: Literal["l1", "l2", "l2_squared"] = "l1"
    entity_norm: int = Field(2, ge=0, le=2)
    """The order of the norm by which entity embeddings are divided when scoring. 0 disables the normalization."""
    normalise_relations: bool = True

    @property
    def normalised(self) -> bool:
        return self.entity_norm > 0

    def score(self, h: Tensor, r: Tensor, t: Tensor) -> Tensor:
        if self.entity_norm:
            h, t = normalize_embeddings(h, self.entity_norm), normalize_embeddings(t, self.entity_norm)
        return compute_distance(h + (normalize_embeddings(r) if self.normalise_relations else r) - t, self.distance)
