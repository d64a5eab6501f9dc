"""OpenKE: a checkpoint, with `entity2id.txt` and `relation2id.txt` beside it."""

import math
from pathlib import Path
from typing import Any

import torch

from kau.graph.formats.labels import read_row_labels
from kau.graph.formats.openke import find_label_file
from kau.graph.triples import read_triples
from kau.graph.vocabulary import Vocabulary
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
from kau.model.model import Model
from kau.support.errors import KauError
from kau.support.files import read_json, write_text

MAIN_FILE_NAME = "model.ckpt"
BACKBONES = "transe", "transh", "rotate"

_MATRIX_NAMES = ["ent_embeddings.weight", "rel_embeddings.weight", "norm_vector.weight"]
_NORM_FLAG_OPTIONS: dict[str, dict[str, Any]] = {
    "transe": {"entity_norm": 2, "normalise_relations": True},
    "transh": {"normalise_entities": True, "normalise_relations": True},
}
"""The backbone options that are equivalent to OpenKE's `norm_flag=True`."""
_DEFAULT_SETTINGS: dict[str, Any] = {"reciprocal": False, "corruptions": 25, "loss": "hinge", "margin": 5.0}
"""The training settings that are assumed for a checkpoint, which does not record them."""


def _read_tensors(source: Path) -> tuple[Path, dict[str, torch.Tensor]]:
    file = find_single_file(source, "*.ckpt" if any(source.glob("*.ckpt")) else "*.vec.json")
    if file.suffix != ".json":
        return file, pickles.get_named_tensors(pickles.unwrap_checkpoint(pickles.load_pickle(file).root))
    try:
        parameters = read_json(file)
        return file, {name: torch.tensor(values, dtype=torch.float32) for name, values in parameters.items()}
    except (KauError, ValueError, TypeError, AttributeError, RecursionError):
        raise KauError(f"{file} is not the JSON of OpenKE's save_parameters, or it is truncated") from None


def _list_score_options(backbone: str, has_margin: bool) -> list[dict[str, Any]]:
    """Return each combination of `p_norm` and `norm_flag`, which are not saved, with the most common first."""
    flags = [_NORM_FLAG_OPTIONS[backbone], _disable_flags(_NORM_FLAG_OPTIONS[backbone])]
    # OpenKE's example of a TransE that stores its margin has `norm_flag` off.
    flags = flags[::-1] if has_margin and backbone == "transe" else flags
    return [{"distance": distance, **flag} for flag in flags for distance in ("l1", "l2")]


def _disable_flags(options: dict[str, Any]) -> dict[str, Any]:
    return {key: type(value)(0) for key, value in options.items()}


def read_model(source: Path, backbone: str | None) -> list[ForeignModel]:
    """Return an interpretation for each combination of the score options that the checkpoint does not record."""
    file, tensors = _read_tensors(source)
    backbone_name = require_backbone(backbone, file, "transe", "transh", "rotate")
    entity, *relation_parts = require_matrices(
        tensors, _MATRIX_NAMES[: 2 + (backbone_name == "transh")], file, backbone_name
    )
    vocabulary = Vocabulary(*(read_row_labels(find_label_file(file.parent, kind)) for kind in ("entity", "relation")))
    stored_settings: dict[str, Any] = {}
    default_settings = dict(_DEFAULT_SETTINGS)
    if "margin" in tensors:
        # A model stores its margin only for the sigmoid loss, which weights all negatives equally by default.
        stored_settings["margin"] = float(tensors["margin"])
        default_settings |= {"loss": "self_adversarial", "temperature": 0.0}
    if backbone_name == "rotate":
        if "rel_embedding_range" not in tensors:
            raise KauError(f"{file} is not a rotate: it has no rel_embedding_range")
        # Converted through text, so that a float32 0.2 does not become 0.20000000298.
        phase_range = float(str(tensors["rel_embedding_range"].flatten().numpy()[0]))
        stored_settings |= {"distance": "moduli", "phase_range": phase_range}
    triples = read_triples(path).triples if (path := file.parent / "train2id.txt").is_file() else []
    foreign_model = ForeignModel(
        backbone_name,
        entity,
        torch.cat(relation_parts, dim=1),
        vocabulary,
        stored_settings,
        default_settings,
        file,
        triples,
    )
    if backbone_name == "rotate":
        return [foreign_model]
    score_options = _list_score_options(backbone_name, "margin" in tensors)
    return [foreign_model._replace(default_settings=default_settings | options) for options in score_options]


def convert_model(model: Model) -> Model:
    """Return `model` with options that OpenKE's `p_norm` and `norm_flag` can express."""
    backbone_name = model.backbone.name
    options = model.backbone.model_dump()
    if backbone_name == "rotate":
        return convert_options(model, "OpenKE", distance="moduli")
    enabled_options = _NORM_FLAG_OPTIONS[backbone_name]
    has_norm_flag = all(options[key] == value for key, value in enabled_options.items())
    norm_options = enabled_options if has_norm_flag else _disable_flags(enabled_options)
    normal_options = {"normalise_normal": True} if backbone_name == "transh" else {}
    distance = "l1" if options["distance"] == "l1" else "l2"
    return convert_options(model, "OpenKE", distance=distance, **norm_options, **normal_options)


def write_model(export: Export, output_directory: Path) -> None:
    """Write the checkpoint, `entity2id.txt` and `relation2id.txt`. A template's scalar tensors are kept."""
    model = export.model
    scalars = {"zero_const": 0, "pi_const": math.pi}
    if phase_range := getattr(model.backbone, "phase_range", None):
        scalars |= {
            "ent_embedding_range": phase_range / 2,
            "rel_embedding_range": phase_range,
            "margin": model.recipe.margin,
        }
    state = {name: torch.tensor([float(value)]) for name, value in scalars.items()}
    if export.template_path:
        state = {name: tensor for name, tensor in _read_tensors(export.template_path)[1].items() if tensor.numel() == 1}
    matrices = model.weights.entity, *model.weights.relation.chunk(model.backbone.relation_parts, dim=1)
    state |= {
        name: matrix.clone(memory_format=torch.contiguous_format)
        for name, matrix in zip(_MATRIX_NAMES, matrices, strict=False)
    }
    torch.save(state, output_directory / export.file_name)
    for kind, labels in (("entity", model.vocabulary.entities), ("relation", get_relation_labels(model))):
        lines = [len(labels), *(f"{label}\t{index}" for index, label in enumerate(labels))]
        write_text(output_directory / f"{kind}2id.txt", "".join(f"{line}\n" for line in lines))
