"""Line styles, panel layouts and legends that the figures share."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kau.study.analysis.measurements import SETTING
from kau.study.rendering.names import PAPER_METHODS, get_display_name
from kau.support.plot_style import COLOURS

ORACLE_LINE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.9, "label": "oracle"}
# Methods differ in marker as well as in colour.
_MARKERS = "os^Dv<>PXh*"
_METHOD_ORDER = [*PAPER_METHODS, "overshoot", "graphdpo", "zerofisher"]
_REFERENCE_STYLES = {"oracle": ("black", "x"), "original": ("0.55", "+")}
_MAX_PANEL_COLUMNS = 3
"""Maximum number of settings side by side. More would not fit a page."""
_FALLBACK_COLOUR = "0.45"
"""The grey of methods beyond the palette. A repeated colour would confuse a control with one of the first methods."""
_MIN_FIGURE_WIDTH = 4.8
"""In inches."""
_PANEL_WIDTH = 3.1
"""In inches."""
_PANEL_HEIGHT = 2.3
"""In inches."""
_PANEL_MARGIN = 0.7
"""Inches added to the height of each row of settings."""
_MARKERS_PER_LINE = 7
"""Approximate number of markers on a curve."""
_BAND_OPACITY = 0.18
"""Alpha of the band that spans the seeds."""
_LEGEND_HANDLE_WIDTH = 0.55
"""Approximate width of a legend entry's handle, in inches."""
_LEGEND_CHARACTER_WIDTH = 0.065
"""Approximate width of one character of a legend label, in inches."""


def group_by_method(
    frame: pd.DataFrame, other_methods: Iterable[str] = ()
) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Yield each method's rows and its line style, which is the same in every figure.

    `other_methods` also reserve a style, so that a method keeps its style in panels that lack some of them.
    """
    order = list(
        dict.fromkeys(
            [
                *_METHOD_ORDER,
                *(method for method in [*other_methods, *frame["method"]] if method not in _REFERENCE_STYLES),
            ]
        )
    )
    for method, rows in frame.groupby("method", sort=False):
        index = order.index(method) if method in order else 0
        default_style = COLOURS[index] if index < len(COLOURS) else _FALLBACK_COLOUR, _MARKERS[index % len(_MARKERS)]
        colour, marker = _REFERENCE_STYLES.get(method, default_style)
        yield (
            rows,
            {"label": get_display_name(method), "color": colour, "marker": marker, "zorder": 2 + (method == "oracle")},
        )


def create_panels(
    frame: pd.DataFrame, x_label: str, y_labels: Sequence[str]
) -> tuple[Figure, list[tuple[pd.DataFrame, list[Axes]]]]:
    """Return a figure and, for each data set and backbone, its rows of `frame` and one axes per y label."""
    settings = list(frame.groupby(SETTING, sort=False))
    panel_count = len(y_labels)
    column_count = min(_MAX_PANEL_COLUMNS, len(settings))
    row_count = math.ceil(len(settings) / _MAX_PANEL_COLUMNS)
    figure_width = max(_MIN_FIGURE_WIDTH, _PANEL_WIDTH * column_count)
    figure_height = row_count * (_PANEL_MARGIN + _PANEL_HEIGHT * panel_count)
    figure = Figure(figsize=(figure_width, figure_height), layout="constrained")
    grid = figure.add_gridspec(row_count * panel_count, column_count)
    columns = []
    for i, ((dataset, backbone), rows) in enumerate(settings):
        column: list[Axes] = []
        for j, label in enumerate(y_labels):
            axes = figure.add_subplot(
                grid[i // column_count * panel_count + j, i % column_count], sharex=column[0] if j else None
            )
            axes.set_ylabel("" if i % column_count else label)
            axes.tick_params(labelbottom=j == panel_count - 1)
            column.append(axes)
        column[0].set_title(f"{get_display_name(dataset)}, {get_display_name(backbone)}")
        column[-1].set_xlabel(x_label)
        columns.append((rows, column))
    return figure, columns


def plot_band(axes: Axes, rows: pd.DataFrame, column: str, style: dict[str, Any]) -> None:
    """Plot the mean of `column` over seeds by epoch, with a band from the minimum to the maximum."""
    values = rows.groupby("epoch")[column].agg(["mean", "min", "max"])
    axes.plot(values.index, values["mean"], markevery=max(1, len(values) // _MARKERS_PER_LINE), **style)
    axes.fill_between(
        values.index, values["min"], values["max"], color=style["color"], alpha=_BAND_OPACITY, linewidth=0
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def plot_against_depth(seeds: pd.DataFrame, column: str, label: str, oracle_value: float) -> Figure:
    """Plot `column` against depth, with bars for the seeds' range and a horizontal line at `oracle_value`."""
    figure, columns = create_panels(seeds, "forgetting depth", [label])
    for setting, (axes,) in columns:
        axes.axhline(oracle_value, **ORACLE_LINE)
        for rows, style in group_by_method(setting):
            points = rows.groupby("target")[["depth", column]]
            mean = points.mean()
            lower_error, upper_error = (mean - points.min()).clip(lower=0), (points.max() - mean).clip(lower=0)
            x_error, y_error = ([lower_error[key], upper_error[key]] for key in ("depth", column))
            axes.errorbar(mean["depth"], mean[column], xerr=x_error, yerr=y_error, capsize=2, **style)
    return add_legend(figure)


def add_legend(figure: Figure) -> Figure:
    """Add one legend of all axes' labels above `figure`, in as many columns as fit, and return `figure`."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        entries |= {text: handle for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)}
    entry_widths = [_LEGEND_HANDLE_WIDTH + _LEGEND_CHARACTER_WIDTH * len(label) for label in entries]
    figure_width = figure.get_figwidth()
    column_count = max(
        1, len(entry_widths) if sum(entry_widths) <= figure_width else int(figure_width / max(entry_widths))
    )
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=column_count)
    return figure
