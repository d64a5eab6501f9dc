"""A table's values as text."""

from typing import Any

import pandas as pd

_ONE_DECIMAL_THRESHOLD = 5
"""A column whose largest magnitude is at least this is printed with one decimal."""
_MAX_DECIMALS = 4
"""Decimals of a column whose magnitudes are all below 1, such as an MRR."""


def format_cells(frame: pd.DataFrame) -> dict[str, list[str]]:
    """Return text columns, with `x_std` merged into `x ± …`, and `x_low` and `x_high` into `x […, …]`."""
    merged_columns = {f"{name}_{suffix}" for name in frame for suffix in ("std", "low", "high")}
    rows = frame.to_dict("records")
    decimals = {name: _choose_decimals(frame[name]) for name in frame}
    return {
        name: [_format_cell(row, name, decimals[name]) for row in rows] for name in frame if name not in merged_columns
    }


def _choose_decimals(column: pd.Series) -> int:
    max_magnitude = column.abs().max() if column.dtype == float else 0
    if max_magnitude >= _ONE_DECIMAL_THRESHOLD:
        return 1
    return 2 if max_magnitude >= 1 or str(column.name).endswith("depth") else _MAX_DECIMALS


def _format_cell(row: dict[str, Any], name: str, decimals: int) -> str:
    value = row[name]
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if name.endswith(("_p", "_u")):
        return f"{value:.3g}"
    text = f"{value:.{decimals}f}"
    if pd.notna(standard_deviation := row.get(f"{name}_std")):
        text += f" ± {standard_deviation:.{decimals}f}"
    if pd.notna(low := row.get(f"{name}_low")):
        text += f" [{low:.{decimals}f}, {row[f'{name}_high']:.{decimals}f}]"
    return text
