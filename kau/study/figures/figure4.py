"""Figure 4: the loss curves of the original and the oracle."""

from matplotlib.figure import Figure

from kau.study.analysis.measurements import Measurements
from kau.study.rendering.style import add_legend, create_panels, group_by_method, plot_band


def draw_figure(measurements: Measurements) -> Figure:
    """Plot the training loss by epoch. The two oracles form one band."""
    losses = measurements.read("losses").replace({"method": {"oracle-2": "oracle"}})
    figure, columns = create_panels(losses, "epoch", ["training loss"])
    for setting, (axes,) in columns:
        for rows, style in group_by_method(setting):
            plot_band(axes, rows, "loss", style)
    return add_legend(figure)
