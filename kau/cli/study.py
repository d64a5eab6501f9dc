"""`kau init` and `redraw`."""

from pathlib import Path
from typing import Annotated

import typer

import kau

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Output directory for the Snakefile, config/ and workflow/.")],
) -> None:
    """Copy the paper's Snakemake workflow into a directory."""
    kau.init(folder)
    print(f"Wrote the workflow. Try it in {folder}: snakemake all --cores 4 --configfile config/demo.yaml")


@app.command()
def redraw(
    folder: Annotated[Path, typer.Argument(help="A collected run, such as results/collected or results/reference.")],
    out: Annotated[Path, typer.Option(help="Output directory for tables/ and figures/.")] = Path("results/redrawn"),
) -> None:
    """Render every table and figure from a run's measurements, without training."""
    from kau.study.rendering.redraw import redraw_outputs

    skipped_outputs = redraw_outputs(folder, out)
    print(f"Wrote {out / 'tables'} and {out / 'figures'}.")
    if skipped_outputs:
        print(f"Left out, because their experiments were not run: {', '.join(skipped_outputs)}.")
