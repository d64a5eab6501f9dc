"""The types and conversions that the format modules share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from kau.backbones.base import Weights, normalize_embeddings
from kau.graph.index import Triples
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.model.history import History
from kau.model.model import Model
from kau.support.errors import KauError


class ForeignModel(NamedTuple):
    """One interpretation of another library's model, in kau's layout. Settings are backbone options and recipe keys."""

    backbone: str
    entity: Tensor
    relation: Tensor
    vocabulary: Vocabulary | None
    """None if the source has no labels."""
    stored_settings: dict[str, Any]
    """Settings that the file records or the format determines."""
    default_settings: dict[str, Any]
    """The library's defaults for settings that the file does not record. A setting without a default is None."""
    file: Path
    training_triples: Sequence[LabelledTriple] = ()
    history: History | None = None
    """The history that an earlier export embedded in the weights file."""
    versions: tuple[str, ...] = ()
    """The library versions that this interpretation applies to, if that depends on the version and has no default."""

    def is_consistent_with(self, settings: Mapping[str, Any]) -> bool:
        """Return whether `settings` and `stored_settings` have equal values for the keys that they share."""
        return all(settings.get(key, value) == value for key, value in self.stored_settings.items())


class Export(NamedTuple):
    """The input of a format's `write_model`."""

    model: Model
    file_name: str
    """The name of the main file."""
    template_path: Path | None
    """The source that the model was imported from."""
    triples: Triples
    """The training triples that may be exported."""


def find_single_file(source: Path, *patterns: str) -> Path:
    """Return `source` if it is not a directory, or else its only file that matches one of the glob `patterns`.

    Raises `KauError` unless exactly one file matches.
    """
    if not source.is_dir():
        return source
    files = sorted({file for pattern in patterns for file in source.glob(pattern)})
    if len(files) != 1:
        raise KauError(
            f"{source} has {len(files)} files that match {' or '.join(patterns)}; expected one, so name the file"
        )
    return files[0]


def require_backbone(backbone: str | None, file: Path, *supported_names: str) -> str:
    """Return `backbone`. Raises `KauError`, naming `file`, unless it is one of `supported_names`."""
    if backbone not in supported_names:
        raise KauError(f"{file} does not record its backbone; pass --backbone as one of {', '.join(supported_names)}")
    return str(backbone)


def require_matrices(
    tensors: Mapping[str, Tensor], expected_names: list[str], file: Path, backbone: str
) -> list[Tensor]:
    """Return the matrices `expected_names`, in that order.

    Raises `KauError` if one is missing, or if `tensors` has another matrix, which implies another score function.
    """
    actual_names = sorted(name for name, tensor in tensors.items() if tensor.ndim == 2)
    if actual_names != sorted(expected_names):
        raise KauError(
            f"{file} is not a {backbone}: expected the embedding matrices {expected_names}, but found {actual_names}"
        )
    return [tensors[name].detach() for name in expected_names]


def convert_options(model: Model, library: str, **options: Any) -> Model:
    """Return a model with the backbone `options` and the same scores. Disabled normalization is applied to the weights.

    Raises `KauError`, naming `library`, if changing an option would change the scores.
    """
    old_options = model.backbone.model_dump()
    changed_keys = {key for key, value in options.items() if old_options[key] != value}
    entity, relation = model.weights
    relation_parts = list(relation.chunk(model.backbone.relation_parts, dim=1))
    for key in changed_keys:
        if key == "entity_norm" and not options[key]:
            entity = normalize_embeddings(entity, old_options[key])
        elif key in ("normalise_relations", "normalise_normal") and not options[key]:
            part_index = int(key == "normalise_normal")
            relation_parts[part_index] = normalize_embeddings(relation_parts[part_index])
        elif key == "phase_range":
            relation_parts[0] = relation_parts[0] * (options[key] / old_options[key])
        else:
            raise KauError(
                f"{library} has no {model.backbone.name} with {key}={old_options[key]}; export to npy instead"
            )
    weights = Weights(entity, relation_parts[0] if len(relation_parts) == 1 else torch.cat(relation_parts, dim=1))
    return replace(model, backbone=model.backbone.model_copy(update=options), weights=weights)


def get_relation_labels(model: Model) -> tuple[str, ...]:
    """Return a label for each relation embedding, reciprocals included, for a library without reciprocal relations."""
    labels = model.vocabulary.relations
    return (*labels, *(f"{label}_inverse" for label in labels if model.backbone.reciprocal))
