"""The interface between a backbone and the shared kernels.

A backbone's module defines `create_kernels(backbone) -> (kernels, Layout)`, where `kernels` is a NamedTuple of the
backbone's options with these methods:

    prepare_relation(stored, relation)
        Convert the `stored` relation embedding to the form that the other methods read, and write it to `relation`.
    project_entity(x, relation, out) -> Row
        Return the relation-specific projection of the entity embedding `x`. Optional. `out` may be `x`.
    apply_relation(x, relation, sign, out)
        Apply the relation (`sign` +1) or its inverse (`sign` −1) to the projected entity `x`.

With `h` and `t` projected, the score is `distance(apply_relation(h, relation, +1), t)`, which must equal
`distance(h, apply_relation(t, relation, −1))`.

The backward passes are `backpropagate_preparation`, `backpropagate_projection` and `backpropagate_relation`. Each
converts `gradient` in place from that of the method's result to that of its first argument. The last two also add the
gradient of the prepared relation to `relation_gradient`.
"""

from typing import Any, NamedTuple

from numba import types
from numba.extending import overload_method

from kau.engine.fused.jit import inline
from kau.engine.fused.lanes import Row

Kernels = Any


class Layout(NamedTuple):
    """The properties of a backbone that the shared kernels branch on."""

    distance: int
    """A value of `algebra.DISTANCES`."""
    entity_norm: int
    """The order of the norm by which entity embeddings are divided when read. 0 disables the normalization."""
    prepared_parts: int
    """The width of a prepared relation, in multiples of `dim`."""
    has_projection: bool = False
    """Whether the backbone defines `project_entity`."""


def _project_identity(self: Kernels, x: Row, relation: Row, out: Row) -> Row:
    return x


def _backpropagate_identity(
    self: Kernels, x: Row, relation: Row, projected: Row, gradient: Row, relation_gradient: Row
) -> None:
    pass


def _register_method(name: str, default: Any = None) -> None:
    """Make the NamedTuple method `name` callable from kernels. Numba then compiles them once for each class."""

    @overload_method(types.BaseNamedTuple, name, jit_options={"forceinline": True, "_nrt": False})
    def resolve_method(self: Any, *arguments: Any) -> Any:
        method = inline(getattr(self.instance_class, name, default))

        def call_method(self: Any, *arguments: Any) -> Any:
            return method(self, *arguments)

        return call_method


for _name in ("prepare_relation", "backpropagate_preparation", "apply_relation", "backpropagate_relation"):
    _register_method(_name)
_register_method("project_entity", _project_identity)
_register_method("backpropagate_projection", _backpropagate_identity)
