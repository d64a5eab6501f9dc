"""Tables and figures, from the measurements of one run or of several."""

from pathlib import Path

from kau.study.analysis.measurements import Measurements
from kau.study.catalog import FIGURES, TABLES
from kau.study.stages import figure, table
from kau.support.errors import KauError


def redraw_outputs(run_directory: Path, output_directory: Path) -> list[str]:
    """Write `tables/` and `figures/` under `output_directory`, from a collected run.

    Returns:
        The names of the tables and figures that were skipped because their experiments were not run.

    Raises:
        KauError: `run_directory` has neither `measurements/` nor `blocks/*/measurements/`.
    """
    files = sorted(run_directory.glob("measurements/*/[!.]*")) or sorted(
        run_directory.glob("blocks/*/measurements/*/[!.]*")
    )
    if not files:
        raise KauError(f"{run_directory} has no measurements/; create them with the workflow's `collect` target")
    experiments = Measurements(files).experiments
    skipped_names = []
    for stage, outputs, subdirectory, suffixes in (
        (table, TABLES, "tables", ("csv", "md", "tex")),
        (figure, FIGURES, "figures", ("png", "pdf")),
    ):
        for name, output in outputs.items():
            if output.is_available(experiments):
                stage.run_stage(
                    name, files, [output_directory / subdirectory / f"{name}.{suffix}" for suffix in suffixes]
                )
            else:
                skipped_names.append(name)
    return list(dict.fromkeys(skipped_names))
