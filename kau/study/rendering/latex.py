"""A table in LaTeX that fits the text width of a paper without scaling."""

import re
import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES

from kau.study.analysis.measurements import SETTING
from kau.study.rendering.cells import format_cells
from kau.study.rendering.names import get_display_name, get_header

_ESCAPES = str.maketrans({**LATEX_ESCAPE_RULES, "±": r"$\pm$", "–": "--"})
_BEST_VALUE_AGGREGATIONS = {
    **dict.fromkeys(("exrec", "leak", "rer", "leak_full"), "min"),
    "retain_mrr": "max",
    "test_mrr": "max",
}
_MAX_FLOAT_ROWS = 40
"""A longer table is a `longtable`, which breaks across pages."""
_HEADER_WIDTH = 11
"""A header of more characters is split into lines."""
_MAX_CELL_WIDTH = 40
"""A column with a cell of more characters is wrapped."""


def _escape(text: str) -> str:
    # The braces keep a leading bracket from being read as an option of the previous line break.
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(_ESCAPES)).replace("[", "{[}")


def _format_header(column: str) -> str:
    lines = [_escape(line) for line in textwrap.wrap(get_header(column), _HEADER_WIDTH, break_long_words=False)]
    return lines[0] if len(lines) == 1 else r"\shortstack{" + r"\\".join(lines) + "}"


def _highlight_best_values(frame: pd.DataFrame, cells: dict[str, list[str]]) -> None:
    """Set each setting's best value in bold, in place, among the paper's methods at the matched depth."""
    if "depth_matched" not in frame:
        return
    comparable_rows = frame[frame["depth_matched"].eq("yes") & (frame.get("source", "paper") == "paper")]
    for _, rows in comparable_rows.groupby(SETTING):
        if len(rows) > 1:
            for column in _BEST_VALUE_AGGREGATIONS.keys() & cells.keys():
                for index in rows.index[rows[column] == rows[column].agg(_BEST_VALUE_AGGREGATIONS[column])]:
                    cells[column][index] = rf"\textbf{{{cells[column][index]}}}"


def _list_body_lines(frame: pd.DataFrame, cells: dict[str, list[str]]) -> Iterator[str]:
    """Yield the rows, under a heading for each data set and backbone. Rows beyond the paper follow a thin rule."""
    heading, source = None, None
    for index, row in enumerate(frame.to_dict("records")):
        if (row_heading := ", ".join(get_display_name(row[key]) for key in SETTING if key in row)) not in ("", heading):
            yield from [r"\midrule"] if heading else []
            yield rf"\multicolumn{{{len(cells)}}}{{l}}{{\emph{{{_escape(row_heading)}}}}} \\*"
        elif row.get("source") == "ours" != source:
            yield rf"\cmidrule(lr){{1-{len(cells)}}}"
        heading, source = row_heading, row.get("source")
        yield " & ".join(column[index] for column in cells.values()) + r" \\"


def format_latex(frame: pd.DataFrame, caption: str, columns: Sequence[str]) -> str:
    """Return the LaTeX source of a table of `columns`, or of all columns if `columns` is empty.

    Listing `x_std` or `x_low` adds the standard deviation or the interval to the cells of `x`.
    """
    frame = frame.reset_index(drop=True)
    visible_columns = [name for name in columns or frame if name in frame and name not in SETTING]
    visible_columns += [name.removesuffix("low") + "high" for name in visible_columns if name.endswith("_low")]
    texts = format_cells(frame[list(dict.fromkeys(visible_columns))])
    texts |= {name: list(map(get_display_name, texts[name])) for name in texts.keys() & {"method", "baseline"}}
    cells = {name: list(map(_escape, column)) for name, column in texts.items()}
    _highlight_best_values(frame, cells)
    alignment = "".join(
        r"p{0.36\linewidth}"
        if max(map(len, texts[name]), default=0) > _MAX_CELL_WIDTH
        else "lr"[pd.api.types.is_numeric_dtype(frame[name])]
        for name in cells
    )
    header = [r"\toprule", " & ".join(map(_format_header, cells)) + r" \\", r"\midrule"]
    body = [*_list_body_lines(frame, cells), r"\bottomrule"]
    size_commands = r"\footnotesize\setlength{\tabcolsep}{3pt}"
    caption_command = rf"\caption{{{_escape(caption)}}}"
    if len(frame) > _MAX_FLOAT_ROWS:
        opening = [
            rf"{{{size_commands}",
            rf"\begin{{longtable}}{{{alignment}}}",
            caption_command + r" \\",
            *header,
            r"\endfirsthead",
        ]
        lines = [*opening, *header, r"\endhead", *body, r"\end{longtable}}"]
    else:
        opening = [
            r"\begin{table}",
            rf"\centering{size_commands}",
            caption_command,
            rf"\begin{{tabular}}{{{alignment}}}",
        ]
        lines = [*opening, *header, *body, r"\end{tabular}", r"\end{table}"]
    return "\n".join([r"% Needs \usepackage{booktabs,longtable}", *lines]) + "\n"
