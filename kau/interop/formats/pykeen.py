"""PyKEEN: the directory that `save_to_directory` writes."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from kau.backbones.base import normalize_embeddings
from kau.graph.formats.pykeen import TRIPLES_DIRECTORY, read_training_triples, read_vocabulary
from kau.interop import pickles
from kau.interop.formats.base import Export, ForeignModel, convert_options, require_matrices
from kau.interop.pickles import create_partial, create_placeholder, get_class_name
from kau.model.history import History
from kau.model.model import Model
from kau.support.errors import KauError
from kau.support.files import read_json

MAIN_FILE_NAME = None
BACKBONES = "transe", "transh", "rotate"

_MODEL_FILE_NAME = "trained_model.pkl"
_HISTORY_ATTRIBUTE = "kau_history"
_CLASS_NAMES = {"transe": "TransE", "transh": "TransH", "rotate": "RotatE"}
_MATRIX_NAMES = [
    f"{kind}_representations.{index}._embeddings.weight"
    for kind, index in (("entity", 0), ("relation", 0), ("relation", 1))
]
_DEFAULT_SETTINGS = {"learning_rate": 1e-3, "batch_size": 256, "corruptions": 1}
"""PyKEEN's defaults for the training settings that a saved model does not record."""
_NORMAL_FIRST_VERSIONS = "1.9", "1.11"
"""TransH's two relation matrices are the hyperplane's normal and the translation, in an order that no file records."""
_NORMAL_LAST_VERSION = "1.10"
"""The version that stores TransH's translation before its normal."""
_MODULUS_TOLERANCE = 1e-4
"""The maximum difference between 1 and the modulus of a RotatE relation's component."""
_UNIT_NORM_TOLERANCE = 1e-6
"""An embedding whose norm is this close to 1 is exported without normalization."""
_RELATION_SAMPLE_SIZE = 100
"""The number of relation embeddings that are compared to identify which interpretation was imported."""


def _get_attribute(module: Any, path: str) -> Any:
    """Return the attribute or submodule at the dotted `path` of a pickled module."""
    for name in path.split("."):
        module = (module.state["_modules"] | module.state).get(name)
    return module


def _read_loss_settings(loss: Any) -> dict[str, Any]:
    name = get_class_name(loss)
    if name == "MarginRankingLoss" and get_class_name(_get_attribute(loss, "margin_activation")) == "ReLU":
        return {"loss": "hinge", "margin": loss.state["margin"]}
    if name == "NSSALoss":
        temperature = loss.state["inverse_softmax_temperature"]
        return {"loss": "self_adversarial", "margin": loss.state["margin"], "temperature": temperature}
    if name in ("SoftplusLoss", "BCEWithLogitsLoss"):
        return {"loss": "self_adversarial", "margin": 0, "temperature": 0}
    return {}


def _read_settings(root: Any, file: Path) -> tuple[str, dict[str, Any]]:
    """Return the backbone's name and the settings of a pickled model."""
    interaction = _get_attribute(root, "interaction")
    backbone_name = get_class_name(interaction).removesuffix("Interaction").lower()
    if backbone_name not in _CLASS_NAMES:
        raise KauError(f"{file} is a {get_class_name(root)}; kau reads PyKEEN's {', '.join(_CLASS_NAMES.values())}")
    constraints = []
    for matrix_name in _MATRIX_NAMES[: 2 + (backbone_name == "transh")]:
        embedding = _get_attribute(root, matrix_name.removesuffix("._embeddings.weight"))
        if get_class_name(embedding) != "Embedding" or _get_attribute(embedding, "normalizer") is not None:
            raise KauError(f"{file} has a representation that is not a plain Embedding without a normalizer")
        constraints.append(get_class_name(embedding.state["constrainer"]) == "normalize")
    p_norm = interaction.state.get("p", 2)
    is_squared = interaction.state.get("power_norm")
    settings = {
        "distance": "l2_squared" if p_norm == 2 and is_squared else f"l{p_norm:g}",
        "reciprocal": root.state["use_inverse_triples"],
        "constrain_entities": constraints[0],
    }
    # Normalizing embeddings that PyKEEN constrains to unit norm keeps their scores, and their norms in training.
    backbone_options: dict[str, dict[str, Any]] = {
        "transe": {"entity_norm": 0, "normalise_relations": constraints[-1]},
        "transh": {
            "normalise_entities": False,
            "normalise_normal": constraints[1],
            "normalise_relations": constraints[-1],
        },
        "rotate": {"phase_range": math.pi},
    }
    return backbone_name, settings | backbone_options[backbone_name] | _read_loss_settings(_get_attribute(root, "loss"))


def _compute_phases(rotations: Tensor) -> Tensor:
    return torch.view_as_complex(rotations.detach().unflatten(1, (-1, 2))).angle()


def _attach_history(root: Any, history: History) -> Any:
    """Return a pickle of `root` with the history as an attribute, which PyKEEN keeps when it saves the model again."""
    if root.factory is None:
        root.state[_HISTORY_ATTRIBUTE] = history.model_dump_json()
        return root
    # A model that the pickle builds by a call has no attribute dictionary to add to: `(root, setattr(root, ...))[0]`.
    assignment = create_placeholder("builtins", "setattr")(root, _HISTORY_ATTRIBUTE, history.model_dump_json())
    return create_placeholder("operator", "getitem")((root, assignment), 0)


def _detach_history(root: Any, file: Path) -> tuple[Any, History | None]:
    """Undo `_attach_history`. The history is None for a model that kau did not export."""
    history_json = None
    if get_class_name(root) == "getitem":
        root, assignment = root.arguments[0]
        history_json = assignment.arguments[2]
    elif isinstance(root, pickles.InertObject) and isinstance(root.state, dict):
        history_json = root.state.get(_HISTORY_ATTRIBUTE)
    return root, None if history_json is None else History.parse(
        json.loads(history_json), f"{file}: {_HISTORY_ATTRIBUTE}"
    )


def read_model(source: Path, backbone: str | None) -> list[ForeignModel]:
    """Return the model's interpretations. A TransH has two, because its matrices' order depends on the version."""
    file = source / _MODEL_FILE_NAME if source.is_dir() else source
    root, ordered_tensors = pickles.load_pickle(file)
    root, history = _detach_history(root, file)
    if isinstance(root, pickles.InertObject) and get_class_name(root.factory) == "partial":
        # An export of kau, whose settings are in the manifest.
        backbone_name = get_class_name(root.factory.arguments[0]).lower()
        tensors = dict(zip(_MATRIX_NAMES, ordered_tensors, strict=False))
        _, _, keywords, _ = root.factory.state
        _, _, has_reciprocals = keywords["triples_factory"].arguments
        stored_settings: dict[str, Any] = {"reciprocal": has_reciprocals}
    elif isinstance(root, pickles.InertObject) and "use_inverse_triples" in (root.state or {}):
        backbone_name, stored_settings = _read_settings(root, file)
        tensors = pickles.get_named_tensors(root)
    else:
        raise KauError(f"{file} is not a whole PyKEEN model; save the results with save_to_directory")
    entity, *relations = require_matrices(
        tensors, _MATRIX_NAMES[: 2 + (backbone_name == "transh")], file, backbone_name
    )
    relation = torch.cat(relations[::-1], dim=1)
    if backbone_name == "rotate":
        if (relation.unflatten(1, (-1, 2)).norm(dim=2) - 1).abs().max() > _MODULUS_TOLERANCE:
            raise KauError(f"{file} has relations that are not rotations")
        entity = torch.cat([entity[:, ::2], entity[:, 1::2]], dim=1)
        relation = _compute_phases(relation)
    if stored_settings["reciprocal"]:
        relation = torch.cat([relation[::2], relation[1::2]])
    default_settings = {**_DEFAULT_SETTINGS, "loss": None, "margin": None}
    if (results_file := file.parent / "results.json").is_file() and (losses := read_json(results_file).get("losses")):
        stored_settings["epochs"] = len(losses)
    vocabulary = read_vocabulary(file.parent)
    triples = read_training_triples(file)
    foreign_model = ForeignModel(
        backbone_name, entity, relation, vocabulary, stored_settings, default_settings, file, triples, history
    )
    # An export that builds its model adapts to the version that loads it.
    if "normalise_normal" not in stored_settings:
        return [foreign_model]
    constraints = {
        "normalise_normal": stored_settings["normalise_relations"],
        "normalise_relations": stored_settings["normalise_normal"],
    }
    swapped_model = foreign_model._replace(
        relation=_swap_halves(relation), stored_settings=stored_settings | constraints
    )
    return [
        foreign_model._replace(versions=_NORMAL_FIRST_VERSIONS),
        swapped_model._replace(versions=(_NORMAL_LAST_VERSION,)),
    ]


def _swap_halves(relation: Tensor) -> Tensor:
    return relation.roll(relation.shape[1] // 2, dims=1)


def convert_model(model: Model) -> Model:
    """Return `model` with the options of PyKEEN's interaction."""
    options = model.backbone.model_dump()
    if model.backbone.name == "rotate":
        return convert_options(model, "PyKEEN", distance="l2", phase_range=math.pi)
    if model.backbone.name == "transh":
        return convert_options(model, "PyKEEN", normalise_entities=False)
    has_unit_norm = options["constrain_entities"] or options["entity_norm"] == 2
    model = convert_options(model, "PyKEEN", entity_norm=0)
    model.backbone = model.backbone.model_copy(update={"constrain_entities": has_unit_norm})
    return model


def _normalize_if_needed(embeddings: Tensor, requires_unit_norm: bool) -> Tensor:
    """Normalize `embeddings` if `requires_unit_norm`. Those that already have unit norm stay bit-identical."""
    if not requires_unit_norm:
        return embeddings
    needs_normalization = (embeddings.norm(dim=1, keepdim=True) - 1).abs() > _UNIT_NORM_TOLERANCE
    return torch.where(needs_normalization, normalize_embeddings(embeddings), embeddings)


def _convert_matrices(model: Model, template_tensors: dict[str, Tensor]) -> list[Tensor]:
    """Return the embedding matrices in PyKEEN's layout, in the order of `_MATRIX_NAMES`."""
    entity, relation = model.weights
    options = model.backbone.model_dump()
    if model.backbone.reciprocal:
        relation = torch.stack(relation.chunk(2), dim=1).flatten(0, 1)
    if model.backbone.name == "rotate":
        rotations = torch.stack([relation.cos(), relation.sin()], dim=2).flatten(1)
        # The round trip through a phase is not bit-exact, so unchanged rotations are copied from the template.
        old_rotations = template_tensors.get(_MATRIX_NAMES[1])
        if old_rotations is not None and old_rotations.shape == rotations.shape:
            is_unchanged = (_compute_phases(old_rotations) == relation).repeat_interleave(2, dim=1)
            rotations = torch.where(is_unchanged, old_rotations.detach(), rotations)
        return [torch.stack(entity.chunk(2, dim=1), dim=2).flatten(1), rotations]
    parts = zip(relation.chunk(model.backbone.relation_parts, dim=1), ("relations", "normal"), strict=False)
    relation_matrices = [_normalize_if_needed(embeddings, options[f"normalise_{key}"]) for embeddings, key in parts]
    return [entity, *reversed(relation_matrices)]


def _create_model_pickle(model: Model) -> Any:
    """Return a placeholder whose unpickling makes PyKEEN build the model and load the weights."""
    options = model.backbone.model_dump()
    recipe = model.recipe
    graph_info = create_placeholder("pykeen.triples.triples_factory", "KGInfo")(
        *model.vocabulary.sizes, options["reciprocal"]
    )
    keywords = {"triples_factory": graph_info, "embedding_dim": options["dim"], "random_seed": 0}
    keywords |= {"loss": "marginranking", "loss_kwargs": {"margin": recipe.margin}}
    if recipe.loss == "self_adversarial":
        keywords |= {
            "loss": "nssa",
            "loss_kwargs": {"margin": recipe.margin, "adversarial_temperature": recipe.temperature},
        }
    if model.backbone.name != "rotate":
        keywords["scoring_fct_norm"] = int(options["distance"][1])
    if options["distance"] == "l2_squared":
        keywords["power_norm"] = True  # PyKEEN before 1.11 has no such argument.
    if model.backbone.name == "transe":
        constraints = {"entity": options["constrain_entities"], "relation": options["normalise_relations"]}
        keywords |= {
            f"{kind}_constrainer": "normalize" if is_constrained else None
            for kind, is_constrained in constraints.items()
        }
    root = create_partial(create_placeholder("pykeen.models", _CLASS_NAMES[model.backbone.name]), **keywords)()
    entity, *relations = (matrix.contiguous().clone() for matrix in _convert_matrices(model, {}))
    root.state = dict(zip(_MATRIX_NAMES, (entity, *relations), strict=False))
    if model.backbone.name == "transh":
        version = create_placeholder("pykeen.version", "get_version")()
        is_swapped = create_placeholder("builtins", "str.startswith")(version, f"{_NORMAL_LAST_VERSION}.")
        states = root.state, dict(zip(_MATRIX_NAMES, (entity, *reversed(relations)), strict=True))
        root.state = create_placeholder("operator", "getitem")(states, is_swapped)
    root.state_setter = create_partial(create_placeholder("torch.nn", "Module.load_state_dict"), strict=False)
    return root


def _fill_template(model: Model, template_path: Path) -> Any:
    """Return the template's pickle, with its regularizers and initializers, and with the weights of `model`."""
    interpretations = read_model(template_path, None)
    root, tensors = pickles.load_pickle(template_path / _MODEL_FILE_NAME if template_path.is_dir() else template_path)
    if not (named_tensors := pickles.get_named_tensors(root)):
        return _create_model_pickle(model)
    is_same_backbone = interpretations[0].backbone == model.backbone.name
    if is_same_backbone and interpretations[0].relation.shape[1] != model.weights.relation.shape[1]:
        raise KauError(f"{template_path} has other dimensions than the model being exported")
    options = model.backbone.model_dump()
    interpretations = [
        candidate
        for candidate in interpretations
        if candidate.backbone == model.backbone.name and candidate.is_consistent_with(options)
    ]
    if not interpretations:
        raise KauError(
            f"{template_path} has another backbone or other options than the {model.backbone.name} being exported"
        )
    # If the constraints do not identify the imported interpretation, it is the one whose relations are nearest.
    relation_sample = model.weights.relation[:_RELATION_SAMPLE_SIZE]
    nearest = min(
        interpretations,
        key=lambda candidate: torch.cdist(relation_sample, candidate.relation.float()).amin(1).sum().item(),
    )
    entity, *relations = _convert_matrices(model, named_tensors)
    relations = relations[::-1] if _NORMAL_LAST_VERSION in nearest.versions else relations
    if any(tensor.numel() > 1 and not any(tensor is matrix for matrix in named_tensors.values()) for tensor in tensors):
        raise KauError(
            f"{template_path} has additional tensors, which may be copies of the old weights; export without --like"
        )
    for name, matrix in zip(_MATRIX_NAMES, (entity, *relations), strict=False):
        named_tensors[name].data = matrix.contiguous().clone()
        _get_attribute(root, name.removesuffix(".weight")).state["num_embeddings"] = len(matrix)
        _get_attribute(root, name.removesuffix("._embeddings.weight")).state["max_id"] = len(matrix)
    counts = {"num_entities": model.n_entities, "num_relations": len(model.weights.relation)}
    counts["num_real_relations"] = len(model.vocabulary.relations)
    root.state |= {key: count for key, count in counts.items() if key in root.state}
    return root


def write_model(export: Export, output_directory: Path) -> None:
    """Write the pickled model and the directory of its training triples and labels."""
    model = export.model
    triples_directory = output_directory / TRIPLES_DIRECTORY
    root = _fill_template(model, export.template_path) if export.template_path else _create_model_pickle(model)
    pickles.save_pickle(_attach_history(root, model.history), output_directory / _MODEL_FILE_NAME)
    triples_directory.mkdir()
    frames = {"numeric_triples": pd.DataFrame(export.triples, columns=["head", "relation", "tail"])}
    for kind, labels in (("entity", model.vocabulary.entities), ("relation", model.vocabulary.relations)):
        frames[f"{kind}_to_id"] = pd.DataFrame({"id": range(len(labels)), "label": labels})
    for name, frame in frames.items():
        frame.to_csv(
            triples_directory / f"{name}.tsv.gz", sep="\t", index=False, compression={"method": "gzip", "mtime": 0}
        )
    sizes = dict(zip(("num_entities", "num_relations"), model.vocabulary.sizes, strict=True))
    factory_state = {**sizes, "create_inverse_triples": model.backbone.reciprocal, "metadata": {}}
    torch.save(factory_state, triples_directory / "base.pth")
