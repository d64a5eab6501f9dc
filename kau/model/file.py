"""Reading and serialization of model files, without importing torch. `docs/files.md` describes the format."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kau.graph.vocabulary import Vocabulary
from kau.model.history import History
from kau.support.arrays import read_arrays, serialize_arrays
from kau.support.files import StrPath

FORMAT_VERSION = 2
"""Version of the file format that is written."""


class StoredModel(NamedTuple):
    """The content of a model file. `entity` and `relation` are embedding matrices with one row for each id."""

    entity: NDArray[np.float32]
    relation: NDArray[np.float32]
    vocabulary: Vocabulary
    history: History
    configuration: dict[str, Any]
    """`backbone`, `options` and `recipe`."""


def serialize_model(model: StoredModel) -> bytes:
    """Return the bytes of the safetensors file for `model`."""
    arrays: dict[str, NDArray[Any]] = {
        "entity": model.entity,
        "relation": model.relation,
        "labels": model.vocabulary.to_array(),
    }
    return serialize_arrays("model", FORMAT_VERSION, arrays, model.configuration | model.history.model_dump())


def read_model(path: StrPath) -> StoredModel:
    """Read a model of format 1 or 2. Raises `KauError` if the file is missing, damaged or not a model.

    Format 2 only adds header keys, for which `History` has defaults.
    """
    arrays, header = read_arrays(path, "model", FORMAT_VERSION)
    history = History.parse({key: header.pop(key) for key in History.model_fields if key in header}, str(path))
    return StoredModel(arrays["entity"], arrays["relation"], Vocabulary.from_array(arrays["labels"]), history, header)
