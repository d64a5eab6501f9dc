"""Building a `Model` from another library's embedding matrices and settings."""

import importlib
import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from kau.backbones.base import Weights, get_backbone_class
from kau.graph.index import Triples, deduplicate_triples
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.interop.conventions import select_by_training_ranks
from kau.interop.formats.base import ForeignModel
from kau.interop.manifest import Manifest, read_manifest
from kau.losses.base import get_loss_class
from kau.model.history import History
from kau.model.model import Model
from kau.model.recipe import Recipe
from kau.support.errors import KauError, describe_unknown
from kau.support.plugins import list_builtin_modules

_RELATIVE_LEARNING_RATE = 0.015
"""The default learning rate as a fraction of the entity embeddings' root mean square, as in the built-in recipes."""
_MIN_DECIDING_TRIPLES = 200
"""Fewer training triples than this may be unable to confirm a library's defaults, which are then assumed."""
_VERSION_KEY = "pykeen_version"
_LOGGER = logging.getLogger(__name__)

GraphReader = Callable[[Vocabulary], Sequence[LabelledTriple]]


class ImportResult(NamedTuple):
    """An imported model, and the defaults that were assumed for it."""

    model: Model
    assumed: dict[str, Any]
    """Settings that neither the source nor the user specified."""


def get_format_module(name: str) -> ModuleType:
    """Import the module of the format `name`. Raises `KauError` if there is no such format."""
    if name not in (formats := list_builtin_modules("kau.interop.formats")):
        raise KauError(describe_unknown("format", name, formats))
    return importlib.import_module(formats[name])


def import_model(
    source: Path,
    format_name: str,
    backbone: str | None,
    user_settings: Mapping[str, Any],
    read_graph: GraphReader | None = None,
) -> ImportResult:
    """Return the model in `source`.

    Args:
        backbone: The backbone's name, which is required if `source` does not record it.
        user_settings: Backbone options and recipe keys, which override those of `source`.
        read_graph: Returns the user's training triples. It is called only if `source` has several interpretations.

    Raises:
        KauError: If `source` is not a model of that format, or if its interpretation remains ambiguous.
    """
    format_module = get_format_module(format_name)
    if not source.exists():
        raise KauError(f"{source}: no such file or directory")
    manifest = read_manifest(source if source.is_dir() else source.parent)
    if manifest and (manifest.format != format_name or backbone not in (None, manifest.backbone)):
        manifest = None
    interpretations: list[ForeignModel] = format_module.read_model(source, manifest.backbone if manifest else backbone)
    foreign_model = interpretations[0]
    user_settings = dict(user_settings)
    if backbone not in (None, foreign_model.backbone):
        raise KauError(f"{foreign_model.file} is a {foreign_model.backbone}, not a {backbone}")
    if (
        foreign_model.entity.ndim != 2
        or foreign_model.relation.ndim != 2
        or not (foreign_model.entity.numel() and foreign_model.relation.numel())
    ):
        raise KauError(f"{foreign_model.file} does not contain two non-empty embedding matrices")
    if not (foreign_model.entity.float().isfinite().all() and foreign_model.relation.float().isfinite().all()):
        raise KauError(f"{foreign_model.file} has NaN or infinite weights")
    manifest = manifest if manifest and manifest.backbone == foreign_model.backbone else None
    version = user_settings.pop(_VERSION_KEY, None) if format_name == "pykeen" else None
    interpretations = _select_by_version(interpretations, version, manifest)

    # The user's settings can make interpretations equal.
    candidates: dict[Hashable, ImportResult] = {}
    for interpretation in interpretations:
        candidate = _build_model(interpretation, manifest.settings if manifest else {}, user_settings)
        candidates.setdefault((interpretation.versions, repr(candidate.model.backbone)), candidate)
    vocabulary = candidate.model.vocabulary
    model, assumed_settings = candidate
    if len(candidates) > 1:
        triples = vocabulary.encode(read_graph(vocabulary) if read_graph else foreign_model.training_triples).triples
        model, assumed_settings = _select_by_triples(
            list(candidates.values()), interpretations, deduplicate_triples(triples)
        )
    model.weights = model.weights.clone()
    model.history = _restore_history(foreign_model, manifest, vocabulary)
    if not foreign_model.vocabulary:
        _LOGGER.warning(
            "No label files such as entities.tsv and relations.tsv are beside %s, so the labels are the row numbers.",
            foreign_model.file,
        )
    return ImportResult(model, assumed_settings)


def _select_by_version(
    interpretations: list[ForeignModel], version: object, manifest: Manifest | None
) -> list[ForeignModel]:
    """Return the interpretations for the library `version`, or else those that agree with an unchanged export."""
    if not (
        versions := [known_version for interpretation in interpretations for known_version in interpretation.versions]
    ):
        return interpretations
    if version is not None:
        if (minor_version := ".".join(str(version).split(".")[:2])) not in versions:
            raise KauError(f"{_VERSION_KEY}: expected one of {', '.join(versions)} as text, not {version!r}")
        return [interpretation for interpretation in interpretations if minor_version in interpretation.versions]
    exported_settings = manifest.settings if manifest and manifest.matches_file(interpretations[0].file) else {}
    return [
        interpretation for interpretation in interpretations if interpretation.is_consistent_with(exported_settings)
    ] or interpretations


def _select_by_triples(
    candidates: list[ImportResult], interpretations: list[ForeignModel], triples: Triples
) -> ImportResult:
    """Return the candidate that the training `triples` confirm, or the default if they are too few to decide."""
    options = [candidate.model.backbone.model_dump() for candidate in candidates]
    ambiguous_keys = [key for key in options[0] if any(other[key] != options[0][key] for other in options)]
    if (index := select_by_training_ranks([candidate.model for candidate in candidates], triples)) is not None:
        model, assumed_settings = candidates[index]
        return ImportResult(model, {key: value for key, value in assumed_settings.items() if key not in ambiguous_keys})
    if interpretations[0].versions:
        choices = [
            f"--set {_VERSION_KEY}={version}"
            for interpretation in interpretations
            for version in interpretation.versions
        ]
    elif len(triples) < _MIN_DECIDING_TRIPLES:
        return candidates[0]
    else:
        choices = [" ".join(f"--set {key}={str(values[key]).lower()}" for key in ambiguous_keys) for values in options]
    raise KauError(
        f"{interpretations[0].file} does not record its score function, and its {len(triples):,} training triples "
        f"rank about equally, or no better than chance, under each possibility. Pass one of: {'; '.join(choices)}"
    )


def _build_model(
    foreign_model: ForeignModel, exported_settings: Mapping[str, Any], user_settings: Mapping[str, Any]
) -> ImportResult:
    """Return the model of one interpretation, without a history. It shares the tensors of `foreign_model`."""
    backbone_class = get_backbone_class(foreign_model.backbone)
    valid_keys = {*backbone_class.model_fields, *Recipe.model_fields}
    for key in user_settings.keys() - valid_keys:
        raise KauError(describe_unknown("setting", key, valid_keys))
    weights = Weights(foreign_model.entity.float().contiguous(), foreign_model.relation.float().contiguous())
    dim = max(1, weights.entity.shape[1] // backbone_class.entity_parts)
    known_settings = {**exported_settings, **foreign_model.stored_settings, "dim": dim, **user_settings}
    learning_rate = float(f"{_RELATIVE_LEARNING_RATE * weights.entity.square().mean().sqrt():.2g}")
    defaults = {"learning_rate": learning_rate} | foreign_model.default_settings
    assumed_settings = {key: value for key, value in defaults.items() if key not in known_settings}
    if missing_keys := [key for key, value in assumed_settings.items() if value is None]:
        required_options = " ".join(f"--set {key}=..." for key in missing_keys)
        raise KauError(
            f"{foreign_model.file} does not record all scoring and training settings; pass {required_options}"
        )
    settings = assumed_settings | known_settings
    backbone = backbone_class.parse(
        {key: value for key, value in settings.items() if key in backbone_class.model_fields}
    )
    recipe = Recipe.parse({key: value for key, value in settings.items() if key in Recipe.model_fields})
    get_loss_class(recipe.loss)
    expected_widths = [
        part_count * backbone.dim for part_count in (backbone_class.entity_parts, backbone_class.relation_parts)
    ]
    actual_widths = [matrix.shape[1] for matrix in weights]
    if expected_widths != actual_widths:
        raise KauError(
            f"{foreign_model.file} is not a {backbone_class.name}: its entity and relation embeddings have the widths "
            f"{actual_widths}; expected {expected_widths}"
        )
    vocabulary = _build_vocabulary(foreign_model, len(weights.entity), len(weights.relation), backbone.reciprocal)
    return ImportResult(Model(backbone, vocabulary, recipe, weights), assumed_settings)


def _restore_history(foreign_model: ForeignModel, manifest: Manifest | None, vocabulary: Vocabulary) -> History:
    """Return the history of an earlier export, if there was one, with the training set that the source records."""
    if manifest and manifest.matches_file(foreign_model.file):
        history = manifest.history
        # The manifest of an unchanged export takes precedence over a triples file in the same directory.
        if history.training_hash:
            return history.replace(origin="imported", seed=None)
    else:
        history = foreign_model.history or (manifest.history if manifest else History())
        history = history.replace(triples=0, training_hash=None, unchecked=bool(history.requests))
    # The vocabulary has no labels for inverse relations, so this drops the triples that a source added for them.
    triples = deduplicate_triples(vocabulary.encode(foreign_model.training_triples).triples)
    history = history.replace(origin="imported", seed=None)
    return history.with_training_set(triples, vocabulary) if len(triples) else history


def _build_vocabulary(
    foreign_model: ForeignModel, entity_count: int, relation_row_count: int, reciprocal: bool
) -> Vocabulary:
    relation_count, remainder = divmod(relation_row_count, 1 + reciprocal)
    counts = entity_count, relation_count
    vocabulary = foreign_model.vocabulary or Vocabulary(*(tuple(map(str, range(count))) for count in counts))
    if (
        remainder
        or len(vocabulary.entities) != entity_count
        or len(vocabulary.relations) not in (relation_count, relation_row_count)
    ):
        raise KauError(
            f"{foreign_model.file} has {entity_count} entity and {relation_row_count} relation embeddings, "
            f"but there are labels for {len(vocabulary.entities)} and {len(vocabulary.relations)}. "
            "If the second half of the relations are the inverses of the first, --set reciprocal=true"
        )
    if any(len(set(labels)) < len(labels) for labels in (vocabulary.entities, vocabulary.relations)):
        raise KauError(f"{foreign_model.file} has the same label for two embeddings")
    return Vocabulary(vocabulary.entities, vocabulary.relations[:relation_count])
