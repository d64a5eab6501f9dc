"""KAU's lead over each baseline as one assumption changes at a time."""

from matplotlib.figure import Figure

from kau.study.analysis.measurements import SETTING, Measurements
from kau.study.rendering.names import get_display_name
from kau.study.rendering.style import add_legend, group_by_method
from kau.study.tables import sensitivity

_LABELS = {"reduction": "KAU's lead (%)", "difference": "KAU's Leak minus the baseline's"}
_FIGURE_WIDTH = 8
"""In inches."""
_LEGEND_HEIGHT = 0.6
"""Inches added once to the figure's height."""
_VARIATION_HEIGHT = 0.36
"""Inches per variation in a panel."""
_METHOD_SPREAD = 0.7
"""The fraction of a variation's row over which the methods are offset, so that their intervals do not overlap."""


def draw_figure(measurements: Measurements) -> Figure:
    """Plot the `sensitivity` table's `reduction` and `difference` with their intervals, one line per variation."""
    table = sensitivity.build_table(measurements)
    settings = list(table.groupby(SETTING, sort=False))
    variations = table["variation"].unique().tolist()
    height = _LEGEND_HEIGHT + max(1, len(settings)) * (1 + _VARIATION_HEIGHT * len(variations))
    figure = Figure(figsize=(_FIGURE_WIDTH, height), layout="constrained")
    axes_grid = figure.subplots(max(1, len(settings)), len(_LABELS), sharey=True, squeeze=False)
    for (key, setting), row_axes in zip(settings, axes_grid, strict=False):
        methods = list(group_by_method(setting))
        for axes, (column, label) in zip(row_axes, _LABELS.items(), strict=True):
            axes.axvline(0, color="black", linewidth=0.9)
            for index, (rows, style) in enumerate(methods):
                offset = _METHOD_SPREAD * ((index + 0.5) / len(methods) - 0.5)
                positions = rows["variation"].map(variations.index) + offset
                axes.hlines(positions, rows[f"{column}_low"], rows[f"{column}_high"], color=style["color"])
                axes.plot(rows[column], positions, linestyle="", **style)
            axes.set(xlabel=label, title=", ".join(map(get_display_name, key)), ylim=(len(variations) - 0.5, -0.5))
            axes.set_yticks(range(len(variations)), variations)
    return add_legend(figure)
