"""Importing and exporting other libraries' models."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kau.api.arguments import TripleSource, check_outputs, list_paths, resolve_ledger, resolve_model, resolve_triples
from kau.deletion.ledger import Ledger
from kau.deletion.replacement import check_model_replacement
from kau.graph.formats.columns import ColumnsOption
from kau.graph.triples import read_triples
from kau.graph.vocabulary import LabelledTriple
from kau.graph.writing import write_triples
from kau.support.errors import KauError
from kau.support.files import StrPath
from kau.support.outputs import check_replacement

if TYPE_CHECKING:
    from kau.interop.importing import ImportResult
    from kau.model.model import Model


class ExportResult(NamedTuple):
    """The result of `kau.export_model`. `files` are the output paths."""

    files: list[Path]
    n_triples: int
    """Number of training triples written. Only the `pykeen` and `triples` formats store them."""


def _list_source_files(source: StrPath | None) -> list[Path]:
    """Return a source's files: a directory's contents, or a checkpoint and the label files in its directory."""
    if source is None:
        return []
    if Path(source).is_dir():
        return [Path(source), *Path(source).rglob("*")]
    from kau.interop.label_files import list_label_files

    directory = Path(source).parent
    patterns = ("*2id.txt", "kau.json", "training_triples/*")
    return [Path(source), *chain(*list_label_files(directory), *map(directory.glob, patterns))]


def import_model(
    source: StrPath,
    format: str,
    backbone: str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    graph: TripleSource | None = None,
    ledger: Ledger | StrPath | None = None,
    out: StrPath | None = None,
    force: bool = False,
    columns: ColumnsOption = "hrt",
) -> "ImportResult":
    """Convert another library's model to a kau model, without executing any code in it.

    Args:
        source: A PyKEEN results directory, a checkpoint file, or a directory of `.npy` matrices.
        format: `pykeen`, `openke`, `pyg` or `npy`.
        backbone: The backbone's name, if the source does not determine it.
        settings: Backbone options and recipe keys that the source does not store.
        graph: The training triples, in any form that `forget` accepts, if the source stores none or only some.
        ledger: The ledger to apply to `graph`, or its path. Required with `graph` if the model has deletions.
        out: The path to write the model to.
        force: Whether to accept a `graph` that contradicts the source's record or mentions few of the entities, and
            whether `out` may replace a file of another type or a model with deletions that the new one lacks.
        columns: The order (such as `htr`), names or positions of the head, relation and tail columns.

    Returns:
        An `ImportResult` with the `model` and, as `assumed`, the settings that neither the source nor `settings` gave.

    Raises:
        KauError: If `source` is missing, unsupported or ambiguous, a setting is invalid, `ledger` is given without
            `graph`, `graph` is not the training set, or `out` would replace an input or needs `force`.
    """
    check_outputs([out], [graph, ledger, *_list_source_files(source)])
    if ledger is not None and graph is None:
        raise KauError("import uses --ledger only to apply it to --graph; pass both or neither")

    from kau.deletion.verification import adopt_training_set
    from kau.interop.importing import import_model

    read_graph = None if graph is None else cache(partial(resolve_triples, graph, columns))
    result = import_model(Path(source), format, backbone, settings or {}, read_graph)
    model = result.model
    if read_graph:
        model.history = adopt_training_set(model, read_graph(model.vocabulary), resolve_ledger(ledger), force)
    check_model_replacement(out, force, model.history)
    if out:
        model.save(out)
    return result


def export_model(
    model: "Model | StrPath",
    format: str,
    out: StrPath,
    *,
    like: StrPath | None = None,
    graph: TripleSource | None = None,
    ledger: Ledger | StrPath | None = None,
    force: bool = False,
    columns: ColumnsOption = "hrt",
) -> ExportResult:
    """Write a model in another library's format, or write its current training set.

    Args:
        model: A model, or the path of a model file.
        format: `pykeen`, `openke`, `pyg` or `npy` for the model, or `triples` for its training set.
        out: The output directory. It is a file for `triples`, and may be either for `openke` and `pyg`.
        like: The source that the model was imported from. It supplies the data that a kau model does not store.
        graph: The original or the current training triples, in any form that `forget` accepts. Without it, the
            `pykeen` and `triples` formats reconstruct the training set from the PyKEEN directory `like`.
        ledger: The model's ledger, or its path. It is applied to the graph.
        force: Whether to replace existing files whose content differs. Inputs are never replaced.
        columns: The order (such as `htr`), names or positions of the head, relation and tail columns.

    Returns:
        An `ExportResult` with the output `files` and, as `n_triples`, the number of training triples written.

    Raises:
        KauError: If the format is unknown or cannot represent the model, the graph is not the model's training set or
            is missing for `triples`, the model has a pending deletion request, or an output would replace an input
            or needs `force`. Nothing is written in these cases.
    """
    from kau.deletion.verification import verify_training_set
    from kau.graph.formats.pykeen import read_training_triples
    from kau.interop.exporting import export_model

    input_paths = [*list_paths([model, graph, ledger]), *_list_source_files(like)]
    loaded_model = resolve_model(model)
    loaded_ledger = resolve_ledger(ledger)
    graph_triples = None if graph is None else resolve_triples(graph, columns, loaded_model.vocabulary)
    if (
        graph is None
        and like
        and format in ("pykeen", "triples")
        and (loaded_ledger or not loaded_model.history.requests)
    ):
        graph_triples = read_training_triples(Path(like)) or None
    triples = verify_training_set(loaded_model, graph_triples, loaded_ledger).triples
    if format == "triples":
        if not len(triples):
            raise KauError("--format triples needs --graph, and also --ledger unless that is the current graph")
        labelled_triples = loaded_model.vocabulary.decode(triples)
        check_outputs([out], input_paths)
        check_replacement(out, force, lambda path: _find_triples_conflict(path, labelled_triples))
        write_triples(out, labelled_triples)
        return ExportResult([Path(out)], len(triples))
    if len(triples):
        loaded_model = replace(
            loaded_model, history=loaded_model.history.with_training_set(triples, loaded_model.vocabulary)
        )
    files = export_model(loaded_model, format, Path(out), Path(like) if like else None, triples, input_paths, force)
    return ExportResult(files, len(triples) if format == "pykeen" else 0)


def _find_triples_conflict(path: Path, triples: list[LabelledTriple]) -> str | None:
    try:
        return None if set(read_triples(path).triples) == set(triples) else "has other triples"
    except KauError:
        return "is not a triples file"
