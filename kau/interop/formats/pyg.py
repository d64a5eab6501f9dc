"""PyTorch Geometric's `TransE` and `RotatE`: a saved `state_dict`, or the whole model."""

import math
from pathlib import Path
from typing import Any

import torch

from kau.interop import pickles
from kau.interop.formats.base import (
    Export,
    ForeignModel,
    convert_options,
    find_single_file,
    get_relation_labels,
    require_backbone,
    require_matrices,
)
from kau.interop.label_files import read_label_files, write_label_files
from kau.model.model import Model
from kau.support.errors import KauError

MAIN_FILE_NAME = "model.pt"
BACKBONES = "transe", "rotate"

_MATRIX_NAMES = ["rel_emb.weight", "node_emb.weight", "node_emb_im.weight"]
_DEFAULT_MARGIN = 1.0
"""The default `margin` of PyG's models."""
_DEFAULT_P_NORM = 1
"""The default `p_norm` of PyG's TransE."""


def read_model(source: Path, backbone: str | None) -> list[ForeignModel]:
    """Return the model's interpretations. A TransE `state_dict` has two, because it does not record `p_norm`."""
    file = find_single_file(source, "*.pt", "*.pth", "*.ckpt")
    root = pickles.unwrap_checkpoint(pickles.load_pickle(file).root)
    tensors = pickles.get_named_tensors(root)
    # Empty for a `state_dict`.
    class_name = pickles.get_class_name(root).lower()
    if class_name not in ("", "transe", "rotate"):
        raise KauError(f"{file} is a {pickles.get_class_name(root)}; kau reads PyG's TransE and RotatE")
    # DistMult has the same matrices as TransE, so only RotatE can be identified by them.
    inferred_backbone = "rotate" if _MATRIX_NAMES[2] in tensors else None
    backbone_name = require_backbone(class_name or backbone or inferred_backbone, file, "transe", "rotate")
    relation, *entity_parts = require_matrices(
        tensors, _MATRIX_NAMES[: 2 + (backbone_name == "rotate")], file, backbone_name
    )
    attributes = root.state if class_name else {}
    attribute_settings: dict[str, Any] = {"margin": attributes.get("margin", _DEFAULT_MARGIN)}
    fixed_settings: dict[str, Any] = {
        "corruptions": 1,
        "loss": "self_adversarial",
        "distance": "l2",
        "phase_range": math.pi,
    }
    if backbone_name == "transe":
        p_norm = attributes.get("p_norm", _DEFAULT_P_NORM)
        attribute_settings |= {"distance": f"l{p_norm:g}", "entity_norm": p_norm}
        fixed_settings = {"corruptions": 1, "loss": "hinge", "normalise_relations": False}
    stored_settings, default_settings = (
        (fixed_settings | attribute_settings, {}) if class_name else (fixed_settings, attribute_settings)
    )
    vocabulary = read_label_files(file.parent)
    foreign_model = ForeignModel(
        backbone_name,
        torch.cat(entity_parts, dim=1),
        relation,
        vocabulary,
        stored_settings,
        {"reciprocal": False, **default_settings},
        file,
    )
    if class_name or backbone_name != "transe":
        return [foreign_model]
    l2_settings = foreign_model.default_settings | {"distance": "l2", "entity_norm": 2}
    return [foreign_model, foreign_model._replace(default_settings=l2_settings)]


def convert_model(model: Model) -> Model:
    """Return `model` with the options of PyG's score function."""
    if model.backbone.name == "rotate":
        return convert_options(model, "PyG", distance="l2", phase_range=math.pi)
    p_norm = 1 if model.backbone.model_dump()["distance"] == "l1" else 2
    return convert_options(model, "PyG", distance=f"l{p_norm}", entity_norm=p_norm, normalise_relations=False)


def write_model(export: Export, output_directory: Path) -> None:
    """Write the `state_dict` and the label files."""
    entity, relation = export.model.weights
    matrices = relation, *entity.chunk(export.model.backbone.entity_parts, dim=1)
    state = {
        name: matrix.clone(memory_format=torch.contiguous_format)
        for name, matrix in zip(_MATRIX_NAMES, matrices, strict=False)
    }
    torch.save(state, output_directory / export.file_name)
    write_label_files(output_directory, export.model.vocabulary.entities, get_relation_labels(export.model))
