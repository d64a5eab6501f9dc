"""`kau inspect`, `train` and `evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import kau
from kau.cli.options import Columns, Device, Force, Json, Out, Plugins, Threads, prepare_process

app = typer.Typer()

_KEY_COLUMN_WIDTH = 22
"""Width of the key column in text output, including indentation."""
_MAX_LISTED_LABELS = 5
"""Maximum number of unknown labels that `evaluate` prints."""


def _print_result(result: dict[str, Any], as_json: bool, indent: str = "") -> None:
    if as_json:
        print(json.dumps(result))
        return
    for key, value in result.items():
        if isinstance(value, dict):
            print(f"{indent}{key}")
            _print_result(value, False, indent + "  ")
        elif value is not None and not isinstance(value, list):
            formatted_value = f"{value:.4g}" if isinstance(value, float) else f"{value}"
            print(f"{indent + key:{_KEY_COLUMN_WIDTH}}{formatted_value}")


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A triples file or a model.")],
    as_json: Json = False,
    columns: Columns = "hrt",
) -> None:
    """Count the triples, entities and relations of a triples file or a model."""
    result = kau.inspect(file, columns=columns)
    _print_result(result, as_json)
    if result.get("duplicates"):
        print(f"Dropped {result['duplicates']} duplicate triple(s).", file=sys.stderr)


@app.command()
def train(
    triples: Annotated[Path, typer.Argument(help="The training triples.")],
    out: Out,
    backbone: Annotated[str, typer.Option(help="transe, transh, rotate or your own.")] = "transe",
    recipe: Annotated[str, typer.Option(help="strong, paper or paper-hinge.")] = "strong",
    loss: Annotated[str | None, typer.Option(help="A loss, built-in or your own, that overrides the recipe's.")] = None,
    epochs: Annotated[int | None, typer.Option(help="[default: 30, or more on a small graph]")] = None,
    dim: Annotated[int | None, typer.Option(help="The embedding dimension.  [default: the backbone's, 200]")] = None,
    force: Force = False,
    seed: int = 0,
    threads: Threads = None,
    device: Device = "cpu",
    plugins: Plugins = None,
    columns: Columns = "hrt",
) -> None:
    """Train a model. Repeating an interrupted command resumes from its last checkpoint."""
    prepare_process(threads, plugins)
    model = kau.train(
        triples,
        backbone,
        recipe=recipe,
        loss=loss,
        epochs=epochs,
        dim=dim,
        seed=seed,
        device=device,
        columns=columns,
        out=out,
        force=force,
    )
    entity_count, relation_count = model.vocabulary.sizes
    print(
        f"Wrote {out}: {backbone} on {model.history.triples} distinct triples, {entity_count} entities, "
        f"{relation_count} relations."
    )


@app.command()
def evaluate(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    triples: Annotated[Path, typer.Argument(help="The triples to rank.")],
    filters: Annotated[
        list[Path] | None, typer.Option("--filter", help="Other true triples, which are filtered from the ranking.")
    ] = None,
    as_json: Json = False,
    threads: Threads = None,
    device: Device = "cpu",
    plugins: Plugins = None,
    columns: Columns = "hrt",
) -> None:
    """Compute the filtered MRR and hits over head and tail queries."""
    prepare_process(threads, plugins)
    result = kau.evaluate(model, triples, filters or [], device=device, columns=columns)
    _print_result(result, as_json)
    if unknown_labels := result["unknown_labels"]:
        examples = ", ".join(map(repr, unknown_labels[:_MAX_LISTED_LABELS]))
        if len(unknown_labels) > _MAX_LISTED_LABELS:
            examples += ", ..."
        print(
            f"Skipped {result['skipped']} triple(s) with {len(unknown_labels)} unknown label(s): {examples}",
            file=sys.stderr,
        )
