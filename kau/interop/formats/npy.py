"""Two `.npy` matrices, as DGL-KE and many scripts save them. RotatE's real parts precede its imaginary parts."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from kau.interop.formats.base import Export, ForeignModel, find_single_file, get_relation_labels, require_backbone
from kau.interop.label_files import read_label_files, write_label_files
from kau.model.model import Model
from kau.support.errors import KauError

MAIN_FILE_NAME = None
BACKBONES = None
"""Any backbone can be exported."""

_DEFAULT_OPTIONS: dict[str, dict[str, Any]] = {
    "transe": {"distance": None, "entity_norm": 0, "normalise_relations": False},
    "transh": {"distance": None, "normalise_entities": False, "normalise_relations": False, "normalise_normal": True},
    "rotate": {"distance": "moduli", "phase_range": None},
}


def _load_matrix(file: Path) -> torch.Tensor:
    try:
        return torch.from_numpy(np.load(file, allow_pickle=False).astype(np.float32, casting="same_kind"))
    except (ValueError, TypeError, EOFError):
        raise KauError(f"{file} is not a matrix of real numbers, or it is truncated") from None


def read_model(source: Path, backbone: str | None) -> list[ForeignModel]:
    """Return the only interpretation of the directory `source`. Raises `KauError` if `backbone` is None."""
    if not source.is_dir():
        raise KauError(f"{source} is not a directory; name the directory that contains entity.npy and relation.npy")
    entity_file = find_single_file(source, "*entit*.npy")
    relation_file = find_single_file(source, "*relation*.npy")
    # A user-defined backbone has no default options.
    backbone_name = backbone or require_backbone(backbone, source, *_DEFAULT_OPTIONS)
    default_settings = {
        "reciprocal": False,
        "loss": "self_adversarial",
        "margin": None,
        **_DEFAULT_OPTIONS.get(backbone_name, {}),
    }
    matrices = _load_matrix(entity_file), _load_matrix(relation_file)
    return [ForeignModel(backbone_name, *matrices, read_label_files(source), {}, default_settings, entity_file)]


def convert_model(model: Model) -> Model:
    """Return `model` unchanged, since this format supports all options."""
    return model


def write_model(export: Export, output_directory: Path) -> None:
    """Write `entity.npy`, `relation.npy` and the label files."""
    for name, matrix in export.model.weights._asdict().items():
        np.save(output_directory / f"{name}.npy", matrix.numpy())
    write_label_files(output_directory, export.model.vocabulary.entities, get_relation_labels(export.model))
