"""Figure 6: RER by epoch, for each target depth."""

from matplotlib.figure import Figure

from kau.study.analysis.measurements import Measurements
from kau.study.rendering.style import ORACLE_LINE, add_legend, create_panels, group_by_method, plot_band


def draw_figure(measurements: Measurements) -> Figure:
    """Plot a row of panels for each target depth of the experiment `depths`."""
    curves = measurements.read_method_rows("curves", "depths")
    targets = sorted(curves["target"].unique())
    figure, columns = create_panels(
        curves, "update epoch", [f"RER (%) at target depth {target:g}" for target in targets]
    )
    for setting, column in columns:
        for target, axes in zip(targets, column, strict=True):
            axes.axhline(0, **ORACLE_LINE)
            for rows, style in group_by_method(setting[setting["target"] == target]):
                plot_band(axes, rows, "rer", style)
    return add_legend(figure)
