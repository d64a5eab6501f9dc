"""The functions `inspect`, `train`, `init`, `load` and `evaluate`."""

import hashlib
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kau import __version__
from kau.api.arguments import TripleSource, check_outputs, check_seed, is_path, is_table, resolve_model, resolve_triples
from kau.deletion.replacement import check_model_replacement
from kau.graph.formats.columns import ColumnsOption
from kau.graph.index import deduplicate_triples
from kau.graph.queries import RankingFilter
from kau.graph.ranks import compute_hits, compute_mrr
from kau.graph.triples import read_label_table
from kau.graph.vocabulary import EncodedTriples, LabelledTriple, Vocabulary
from kau.model.file import read_model
from kau.model.history import History
from kau.model.recipe import Recipe, get_named_recipe
from kau.study.template import write_workflow
from kau.support.arrays import is_array_file
from kau.support.checkpoints import CheckpointManager
from kau.support.errors import KauError
from kau.support.files import StrPath
from kau.support.limits import check_memory
from kau.support.memory_estimate import LIBRARY_BYTES, estimate_memory_bytes
from kau.support.progress import track_progress

if TYPE_CHECKING:
    from kau.backbones.base import Backbone
    from kau.model.model import Model

_RANKING_BATCH_SIZE = 10_000
"""Maximum number of triples that `evaluate` ranks in one batch."""
_HITS_CUTOFFS = (1, 3, 10)
"""The values of k for which `evaluate` reports hits@k."""
_MIN_TRAINING_STEPS = 1500
"""Default minimum number of optimizer steps. A named recipe's epochs give too few steps on a small graph."""


def inspect(path: StrPath, *, columns: ColumnsOption = "hrt") -> dict[str, Any]:
    """Summarize a triples file or a model file, without importing torch.

    Args:
        path: The file. Its type is detected automatically.
        columns: The order (such as `htr`), names or positions of the head, relation and tail columns.

    Returns:
        The numbers of distinct `triples`, `entities` and `relations`. A triples file adds the number of `duplicates`.
        A model adds its `backbone`, `options`, `recipe`, `origin`, `seed` and `training_hash`, and the numbers of
        `requests` and `updates`. A model's `triples` is 0 if its training set is unknown.

    Raises:
        KauError: If the file is missing, malformed, or neither a triples file nor a model.
    """
    if is_array_file(path):
        _, _, vocabulary, history, configuration = read_model(path)
        entity_count, relation_count = vocabulary.sizes
        return {
            "triples": history.triples,
            "entities": entity_count,
            "relations": relation_count,
            **configuration,
            **history.model_dump(include={"origin", "seed", "training_hash"}),
            "requests": len(history.requests),
            "updates": len(history.updates),
        }
    table = read_label_table(path, columns)
    head_mask, relation_mask, tail_mask = table.count_labels() > 0
    triple_count = len(table.drop_duplicates())
    return {
        "triples": triple_count,
        "entities": int((head_mask | tail_mask).sum()),
        "relations": int(relation_mask.sum()),
        "duplicates": len(table) - triple_count,
    }


def _resolve_distinct_triples(
    triples: TripleSource, columns: ColumnsOption, vocabulary: Vocabulary | None = None
) -> list[LabelledTriple]:
    if not (labelled_triples := list(dict.fromkeys(resolve_triples(triples, columns, vocabulary)))):
        raise KauError("no triples were given; `triples` must contain at least one")
    return labelled_triples


def train(
    triples: TripleSource,
    backbone: "str | Backbone" = "transe",
    *,
    recipe: str | Recipe = "strong",
    loss: str | None = None,
    epochs: int | None = None,
    dim: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    columns: ColumnsOption = "hrt",
    out: StrPath | None = None,
    force: bool = False,
) -> "Model":
    """Train a model from random initial weights.

    Args:
        triples: The training set: a file, a DataFrame, an array or a PyKEEN `TriplesFactory`, a list of those, or a
            list of labelled triples. Their order and duplicates do not affect the model.
        backbone: `transe`, `transh`, `rotate`, the name of a plugin's backbone, or a `Backbone` with options.
        recipe: `strong`, `paper`, `paper-hinge`, or a `Recipe`.
        loss: The name of a loss that overrides the recipe's.
        epochs: The number of epochs. The default is the recipe's, which for a named recipe is increased until there
            are at least 1,500 optimizer steps.
        dim: An embedding dimension that overrides the backbone's.
        seed: The non-negative random seed.
        device: The device to train on: `cpu`, `cuda` or `cuda:N`.
        columns: The order (such as `htr`), names or positions of the head, relation and tail columns.
        out: The path to write the model to. It enables checkpoints, so repeating an interrupted call resumes training.
        force: Whether `out` may replace a file of another type, or a model with deletions that the new one lacks.

    Returns:
        The trained model.

    Raises:
        KauError: If an argument is invalid, `triples` is empty or malformed, memory is insufficient, or `out` would
            replace an input or needs `force`.
    """
    check_outputs([out], [triples])
    check_seed(seed)
    labelled_triples = _resolve_distinct_triples(triples, columns)

    from kau.backbones.base import get_backbone_class
    from kau.engine.factory import ComputeConfig
    from kau.model.model import Model
    from kau.training import loop

    if isinstance(backbone, str):
        backbone_class, options = get_backbone_class(backbone), {}
    else:
        backbone_class, options = type(backbone), backbone.model_dump()
    resolved_backbone = backbone_class.parse(options | ({} if dim is None else {"dim": dim}))
    vocabulary = Vocabulary.from_triples(labelled_triples)
    resolved_recipe = get_named_recipe(recipe, resolved_backbone.dim) if isinstance(recipe, str) else recipe
    if epochs is None and isinstance(recipe, str):
        steps_per_epoch = math.ceil(
            len(labelled_triples) * (1 + resolved_backbone.reciprocal) / resolved_recipe.batch_size
        )
        epochs = max(resolved_recipe.epochs, math.ceil(_MIN_TRAINING_STEPS / steps_per_epoch))
    overrides = {key: value for key, value in (("epochs", epochs), ("loss", loss)) if value is not None}
    resolved_recipe = Recipe.parse(resolved_recipe.model_dump() | overrides)
    required_bytes = estimate_memory_bytes(
        "training",
        len(vocabulary.entities),
        resolved_backbone.entity_parts * resolved_backbone.dim,
        len(labelled_triples),
    )
    check_memory(
        LIBRARY_BYTES + required_bytes,
        f"training {len(vocabulary.entities):,} entities at {resolved_backbone.dim} dimensions",
    )
    model = Model.initialize(
        resolved_backbone, vocabulary, resolved_recipe, seed, ComputeConfig.parse({"device": device})
    )
    # Sorted, so that the order of the file's lines does not change the model.
    encoded_triples = deduplicate_triples(vocabulary.encode(labelled_triples).triples)
    if out:
        resolved_backbone.check_registered()
        check_model_replacement(out, force, History().with_training_set(encoded_triples, vocabulary))
    run_key = repr(
        (
            __version__,
            resolved_backbone,
            resolved_recipe,
            seed,
            device,
            hashlib.sha256(encoded_triples.tobytes()).hexdigest(),
        )
    )
    checkpoints = CheckpointManager(out, run_key) if out else None
    loop.train_model(model, encoded_triples, seed, checkpoints)
    if out and checkpoints:
        model.save(out)
        checkpoints.discard()
    return model


def init(folder: StrPath) -> list[Path]:
    """Copy the Snakemake workflow into a directory.

    Args:
        folder: The output directory. It is created if it does not exist.

    Returns:
        The paths of the workflow's files.

    Raises:
        KauError: If an existing file with different content would be replaced. Nothing is written in that case.
    """
    return write_workflow(folder)


def load(path: StrPath, device: str = "cpu") -> "Model":
    """Load a model file.

    Args:
        path: A file written by `Model.save` or through an `out` argument.
        device: The device for the weights: `cpu`, `cuda` or `cuda:N`.

    Returns:
        The model, with its vocabulary, recipe and history.

    Raises:
        KauError: If the file is missing, damaged or not a model, its backbone's plugin is not loaded, or `device` is
            unavailable.
    """
    return resolve_model(path, device)


def _encode_known_triples(
    source: TripleSource, triples: list[LabelledTriple], vocabulary: Vocabulary
) -> EncodedTriples:
    """Encode `triples`, read from `source`. Raises `KauError` if there are some and all have an unknown label."""
    if (encoded := vocabulary.encode(triples)).skipped and not len(encoded.triples):
        location = f"{source}: " if is_path(source) else ""
        raise KauError(
            f"{location}every triple has a label that the model does not know, such as {encoded.unknown[0]!r}; "
            "check the file and --columns"
        )
    return encoded


def evaluate(
    model: "Model | StrPath",
    triples: TripleSource,
    filters: Iterable[TripleSource] | TripleSource = (),
    *,
    device: str = "cpu",
    columns: ColumnsOption = "hrt",
) -> dict[str, Any]:
    """Compute filtered ranking metrics over the head and tail queries of `triples`.

    Args:
        model: A model, or the path of a model file.
        triples: The triples to rank, in any form that `train` accepts. Those with an unknown label are skipped.
        filters: A list of sources of other true triples, or a single file or table. These triples and `triples` are
            excluded from the competing answers.
        device: The device that a model given as a path is loaded on: `cpu`, `cuda` or `cuda:N`.
        columns: The order (such as `htr`), names or positions of the head, relation and tail columns.

    Returns:
        `mrr`, `hits@1`, `hits@3` and `hits@10`, the `count` of distinct ranked triples, the number of `skipped`
        triples, and the list of their `unknown_labels`.

    Raises:
        KauError: If an input is unreadable or malformed, `triples` is empty, or every triple of `triples` or of one
            filter has an unknown label.
    """
    sources: list[Any] = [filters] if is_path(filters) or is_table(filters) else list(filters)  # type: ignore[arg-type]

    from kau.training.evaluation import compute_ranks, create_queries

    loaded_model = resolve_model(model, device)
    vocabulary = loaded_model.vocabulary
    encoded_triples, skipped_count, unknown_labels = _encode_known_triples(
        triples, _resolve_distinct_triples(triples, columns, vocabulary), vocabulary
    )
    filter_triples = [
        _encode_known_triples(source, resolve_triples(source, columns, vocabulary), vocabulary).triples
        for source in sources
    ]
    rank_filter = RankingFilter(np.concatenate([encoded_triples, *filter_triples]), *vocabulary.sizes)
    # Queries of one relation share work, so they are batched together.
    batches = np.array_split(
        encoded_triples[np.argsort(encoded_triples[:, 1], kind="stable")],
        -(-len(encoded_triples) // _RANKING_BATCH_SIZE),
    )
    ranks = np.concatenate(
        [
            compute_ranks(loaded_model, create_queries(loaded_model, batch, rank_filter))
            for batch in track_progress(batches, "Ranking")
        ]
    )
    metrics = {"mrr": compute_mrr(ranks), **{f"hits@{k}": compute_hits(ranks, k) for k in _HITS_CUTOFFS}}
    return {**metrics, "count": len(encoded_triples), "skipped": skipped_count, "unknown_labels": unknown_labels}
