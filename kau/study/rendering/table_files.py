"""A table as CSV, Markdown or LaTeX."""

from pathlib import Path

import pandas as pd
from tabulate import tabulate

from kau.study.catalog import Output
from kau.study.rendering.cells import format_cells
from kau.study.rendering.latex import format_latex
from kau.support.files import write_text

_COUNT_FORMATS = {
    "n_seeds": "{:,} seed(s)",
    "n_report": "{:,} report triples of the probe",
    "n_full": "{:,} forgotten triples in all",
    "n_retain": "{:,} retained triples",
    "n_test": "{:,} test triples",
    "n_facts": "{:,} triples",
    "n_oracles": "{:,} oracles",
}


def write_table(frame: pd.DataFrame, output: Output, file: Path) -> None:
    """Write `frame` as CSV, Markdown or LaTeX, according to the suffix of `file`. CSV has no caption."""
    if file.suffix == ".csv":
        write_text(file, frame.to_csv(index=False, float_format="%.6g", lineterminator="\n"))
        return
    # A count that is the same in every row is stated once.
    constant_counts = [name for name in _COUNT_FORMATS if name in frame and frame[name].nunique(dropna=False) == 1]
    caption = output.caption
    if constant_counts:
        count_texts = [_COUNT_FORMATS[name].format(frame[name].iloc[0]) for name in constant_counts]
        caption += f" Every row rests on {', '.join(count_texts)}."
    frame = frame.drop(columns=constant_counts)
    if file.suffix == ".md":
        write_text(file, f"{tabulate(format_cells(frame), 'keys', 'github', disable_numparse=True)}\n\n{caption}\n")
    else:
        write_text(file, format_latex(frame, caption, output.latex_columns.split()))
