"""`kau forget`, `update` and `audit`."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import kau
from kau.cli.options import (
    INCOMPLETE_EXIT_STATUS,
    Columns,
    Device,
    Force,
    Json,
    Ledger,
    Out,
    Plugins,
    Set,
    Threads,
    parse_settings,
    prepare_process,
)

app = typer.Typer()

_GRAPH_HELP = "The model's training triples: the current ones, or the original ones with --ledger. Repeatable."
Graph = Annotated[list[Path], typer.Option(help=_GRAPH_HELP)]
Holdout = Annotated[Path | None, typer.Option(help="True triples that the model was never trained on.")]
_MAX_LISTED_ROWS = 5
"""Maximum number of receipt rows with an incomplete status that `forget` prints."""


@app.command()
def forget(
    model: Annotated[Path, typer.Argument(help="A model file, which is not modified.")],
    graph: Graph,
    out: Out,
    facts: Annotated[list[Path] | None, typer.Option(help="A file of triples to forget. Repeatable.")] = None,
    entity: Annotated[list[str] | None, typer.Option(help="Forget an entity's triples, label and embedding.")] = None,
    relation: Annotated[list[str] | None, typer.Option(help="Forget all triples of a relation.")] = None,
    method: Annotated[str, typer.Option(help="overshoot, the paper's kau, or any other method.")] = "overshoot",
    settings: Set = None,
    holdout: Holdout = None,
    ledger: Ledger = None,
    receipt: Annotated[Path | None, typer.Option(help="Write a CSV with a row for each triple.")] = None,
    force: Force = False,
    seed: int = 0,
    threads: Threads = None,
    device: Device = "cpu",
    plugins: Plugins = None,
    columns: Columns = "hrt",
) -> None:
    """Delete triples from a model. Exits with status 3 if some of the request could not be carried out."""
    prepare_process(threads, plugins)
    result = kau.forget(
        model,
        graph,
        facts,
        entities=entity or [],
        relations=relation or [],
        method=method,
        settings=parse_settings(settings),
        holdout=holdout,
        ledger=ledger,
        out=out,
        receipt=receipt,
        force=force,
        seed=seed,
        device=device,
        columns=columns,
    )
    status_counts = Counter(row.status for row in result.receipt)
    summary = ", ".join(f"{count:,} {status}" for status, count in status_counts.items())
    print(f"Wrote {out}: {summary or 'the model has none of the requested triples'}.")
    if result.mrr:
        print(f"The deleted triples' MRR went from {result.mrr['before']:.3f} to {result.mrr['after']:.3f}.")
    if implied_count := sum(row.implied_by is not None for row in result.receipt):
        print(f"{implied_count:,} are implied by a retained triple{', which the receipt names' if receipt else ''}.")
    if not ledger:
        print("No --ledger recorded this request, so later updates cannot be checked against it.", file=sys.stderr)
    if not result.complete:
        from kau.deletion.receipt import INCOMPLETE_STATUSES

        incomplete_rows = [row for row in result.receipt if row.status in INCOMPLETE_STATUSES]
        for row in incomplete_rows[:_MAX_LISTED_ROWS]:
            # Only escapes show how a twin differs from the requested label.
            labels = " ".join(map(ascii if row.status == "unicode twin" else repr, filter(None, row[:3])))
            print(f"Not deleted ({row.status}): {labels}", file=sys.stderr)
        if len(incomplete_rows) > _MAX_LISTED_ROWS:
            print(f"And {len(incomplete_rows) - _MAX_LISTED_ROWS:,} more, which --receipt lists.", file=sys.stderr)
        raise typer.Exit(INCOMPLETE_EXIT_STATUS)


@app.command()
def update(
    model: Annotated[Path, typer.Argument(help="A model file, which is not modified.")],
    new_triples: Annotated[Path, typer.Argument(help="The triples to train on. They may have new labels.")],
    out: Out,
    graph: Annotated[list[Path] | None, typer.Option(help=f"{_GRAPH_HELP}  [required]")] = None,
    ledger: Ledger = None,
    no_ledger: Annotated[
        bool, typer.Option("--no-ledger", help="Update a model with deletions without checking the new triples.")
    ] = False,
    epochs: int = 8,
    force: Force = False,
    seed: int = 0,
    threads: Threads = None,
    device: Device = "cpu",
    plugins: Plugins = None,
    columns: Columns = "hrt",
) -> None:
    """Continue training with new triples, excluding deleted ones."""
    prepare_process(threads, plugins)
    result = kau.update(
        model,
        new_triples,
        graph=graph or None,
        ledger=ledger,
        no_ledger=no_ledger,
        epochs=epochs,
        out=out,
        force=force,
        seed=seed,
        device=device,
        columns=columns,
    )
    new_labels = f"{result.new_entities} new entities, {result.new_relations} new relations"
    print(f"Wrote {out}: {result.learned:,} triples, {new_labels}.")
    if result.left_out:
        print(f"Left out {len(result.left_out):,} that the ledger lists as deleted.")


@app.command()
def audit(
    release: Annotated[Path, typer.Argument(help="The model after unlearning, by kau or by another tool.")],
    original: Annotated[Path, typer.Option(help="The model before unlearning.")],
    graph: Graph,
    facts: Annotated[list[Path], typer.Option(help="The triples whose deletion was requested. Repeatable.")],
    oracle: Annotated[list[Path] | None, typer.Option(help="A model retrained without the deleted triples.")] = None,
    retrain: Annotated[
        int | None,
        typer.Option(
            min=0, help="Number of oracles to train. Without any, the audit is weaker.  [default: 1 without --oracle]"
        ),
    ] = None,
    new_facts: Annotated[Path | None, typer.Option(help="True triples that the updates train on.")] = None,
    holdout: Holdout = None,
    ledger: Ledger = None,
    full: Annotated[
        bool, typer.Option("--full", help="Run all 48 updates of the grid and four more, instead of five updates.")
    ] = False,
    max_leak: Annotated[
        float | None,
        typer.Option(help="For CI: limit Leak to this percentage, and exit with status 3 unless the audit passes."),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write a self-contained HTML page.")] = None,
    as_json: Json = False,
    force: Force = False,
    seed: int = 0,
    threads: Threads = None,
    device: Device = "cpu",
    plugins: Plugins = None,
    columns: Columns = "hrt",
) -> None:
    """Check that deleted triples are unlearned, and are not recovered by further training."""
    prepare_process(threads, plugins)
    result = kau.audit(
        release,
        original,
        graph,
        facts,
        oracles=oracle or [],
        retrain=retrain,
        new_facts=new_facts,
        holdout=holdout,
        ledger=ledger,
        full=full,
        max_leak=max_leak,
        report=report,
        force=force,
        seed=seed,
        device=device,
        columns=columns,
    )
    if as_json:
        print(json.dumps(result))
    else:
        from kau.deletion.report import CHECK_COLUMNS, describe_scope, format_check, list_reasons

        print(f"{result['verdict'].capitalize()}. {describe_scope(result)}")
        for cells in (CHECK_COLUMNS, *(format_check(*item) for item in result["checks"].items())):
            print("  {:12}{:13}{:>9}  {:22}{}".format(*cells).rstrip())
        for reason in list_reasons(result):
            print(reason)
    if max_leak is not None and result["verdict"] != "passed":
        raise typer.Exit(INCOMPLETE_EXIT_STATUS)
