"""`kau import` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

import kau
from kau.cli.options import Columns, Ledger, Out, Plugins, Set, parse_settings, prepare_process

app = typer.Typer()


@app.command("import")
def import_model(
    source: Annotated[
        Path, typer.Argument(help="A PyKEEN results directory, a checkpoint, or a directory of .npy matrices.")
    ],
    form: Annotated[str, typer.Option("--format", help="pykeen, openke, pyg or npy.")],
    out: Out,
    backbone: Annotated[
        str | None, typer.Option(help="transe, transh or rotate, if the source does not store it.")
    ] = None,
    settings: Set = None,
    graph: Annotated[
        list[Path] | None, typer.Option(help="Its training triples, if the source saves none or only some.")
    ] = None,
    ledger: Ledger = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace any output but an input, and accept --graph over the source's.")
    ] = False,
    plugins: Plugins = None,
    columns: Columns = "hrt",
) -> None:
    """Read another library's model. No code in it is run."""
    prepare_process(None, plugins)
    model, assumed_settings = kau.import_model(
        source,
        form,
        backbone,
        settings=parse_settings(settings),
        graph=graph or None,
        ledger=ledger,
        out=out,
        force=force,
        columns=columns,
    )
    entity_count, relation_count = model.vocabulary.sizes
    print(f"Wrote {out}: {model.backbone.name} with {entity_count:,} entities and {relation_count:,} relations.")
    if model.history.requests:
        print(f"It keeps the record of {len(model.history.requests)} deletion request(s) from an earlier export.")
    if not model.history.training_hash:
        print("The source does not save its training triples. The first --graph that fits the model is adopted.")
    if assumed_settings:
        print("The source does not save these settings. If yours differ, import again with --set KEY=VALUE:")
        print("".join(f"  {key}={str(value).lower()}\n" for key, value in assumed_settings.items()), end="")


@app.command("export")
def export_model(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    form: Annotated[str, typer.Option("--format", help="pykeen, openke, pyg, npy, or triples for the current graph.")],
    out: Annotated[Path, typer.Option(help="A directory; a file for triples; either for openke and pyg.")],
    like: Annotated[
        Path | None, typer.Option(help="The source that the model was imported from. Its other data is preserved.")
    ] = None,
    graph: Annotated[
        list[Path] | None, typer.Option(help="The model's training triples: the original ones or the current ones.")
    ] = None,
    ledger: Ledger = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ, except inputs.")] = False,
    plugins: Plugins = None,
    columns: Columns = "hrt",
) -> None:
    """Write a model for another library, or its current graph, without any deleted triple."""
    prepare_process(None, plugins)
    result = kau.export_model(
        model, form, out, like=like, graph=graph or None, ledger=ledger, force=force, columns=columns
    )
    print("Wrote", *result.files, sep="\n  ")
    if form == "pykeen" and not result.n_triples:
        print("It has labels but no training triples. To add the retained ones, give --graph, or --like and --ledger.")
