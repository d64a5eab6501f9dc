"""TransE's kernels."""

from typing import Any, NamedTuple

from kau.engine.fused.algebra import DISTANCES, add_scaled, backpropagate_normalization, normalize_vector
from kau.engine.fused.backbones.base import Layout
from kau.engine.fused.lanes import Row, fma


class TransE(NamedTuple):
    """The methods that `base` specifies, for a translation. `relation_norm` is a norm's order, or 0 for none."""

    relation_norm: int

    def prepare_relation(self, stored: Row, relation: Row) -> None:
        normalize_vector(stored, self.relation_norm, relation)

    def backpropagate_preparation(self, stored: Row, relation: Row, gradient: Row) -> None:
        backpropagate_normalization(stored, self.relation_norm, gradient)

    def apply_relation(self, x: Row, relation: Row, sign: float, out: Row) -> None:
        for k in range(len(x)):
            out[k] = fma(relation[k], sign, x[k])

    def backpropagate_relation(self, x: Row, relation: Row, sign: float, gradient: Row, relation_gradient: Row) -> None:
        add_scaled(gradient, sign, relation_gradient)


def create_kernels(backbone: Any) -> tuple[TransE, Layout]:
    """Return the kernels and the layout for a `kau.backbones.transe.TransE`."""
    layout = Layout(DISTANCES[backbone.distance], backbone.entity_norm, prepared_parts=1)
    return TransE(relation_norm=2 * backbone.normalise_relations), layout
