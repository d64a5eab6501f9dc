"""TransH (Wang et al., AAAI 2014)."""

from typing import ClassVar, Literal

from torch import Tensor

from kau.backbones.base import Backbone, compute_distance, normalize_embeddings


class TransH(Backbone):
    """`‖n(h⊥) + n(r) − n(t⊥)‖₁`, where `n` scales to unit norm and `x⊥ = x − (ŵ·x)ŵ`.

    A relation embedding stores the translation `r`, then the hyperplane's normal `w`.
    """

    name: ClassVar[str] = "transh"
    relation_parts: ClassVar[int] = 2

    distance: Literal["l1", "l2", "l2_squared"] = "l1"
    normalise_entities: bool = True
    """Whether entity embeddings are scaled to unit norm after the projection."""
    normalise_relations: bool = True
    normalise_normal: bool = True

    @property
    def normalised(self) -> bool:
        return self.normalise_entities

    def score(self, h: Tensor, r: Tensor, t: Tensor) -> Tensor:
        r, w = r.chunk(2, dim=-1)
        w = normalize_embeddings(w) if self.normalise_normal else w
        h, t = (x - (w * x).sum(-1, keepdim=True) * w for x in (h, t))
        if self.normalise_entities:
            h, t = normalize_embeddings(h), normalize_embeddings(t)
        return compute_distance(h + (normalize_embeddings(r) if self.normalise_relations else r) - t, self.distance)
