"""Delete facts from a knowledge-graph embedding so that they stay deleted, and prove it."""

import importlib
from typing import TYPE_CHECKING, Any

from kau.support.process import configure_process

if TYPE_CHECKING:
    from kau.api.deletion import audit, forget, update
    from kau.api.foreign import export_model, import_model
    from kau.api.models import evaluate, init, inspect, load, train
    from kau.backbones.base import Backbone
    from kau.deletion.ledger import Ledger
    from kau.engine.factory import set_threads
    from kau.losses.base import Loss
    from kau.model.model import Model
    from kau.model.recipe import Recipe
    from kau.support.errors import KauError

__version__ = "0.1.0"
__all__ = [
    "Backbone",
    "KauError",
    "Ledger",
    "Loss",
    "Model",
    "Recipe",
    "audit",
    "evaluate",
    "export_model",
    "forget",
    "import_model",
    "init",
    "inspect",
    "load",
    "set_threads",
    "train",
    "update",
]

configure_process()

_DEFAULT_MODULE = "api.models"
"""The module that defines every name of `__all__` that `_MODULES_BY_NAME` omits."""
_MODULES_BY_NAME = {
    "Backbone": "backbones.base",
    "KauError": "support.errors",
    "Ledger": "deletion.ledger",
    "Loss": "losses.base",
    "Model": "model.model",
    "Recipe": "model.recipe",
    "set_threads": "engine.factory",
    **dict.fromkeys(("audit", "forget", "update"), "api.deletion"),
    **dict.fromkeys(("export_model", "import_model"), "api.foreign"),
}


def __getattr__(name: str) -> Any:
    """Import a public name on first use, because importing torch takes seconds."""
    if name not in __all__:
        raise AttributeError(f"module 'kau' has no attribute {name!r}")
    return getattr(importlib.import_module(f"kau.{_MODULES_BY_NAME.get(name, _DEFAULT_MODULE)}"), name)
