"""Figure 3: RER against forgetting depth."""

from matplotlib.figure import Figure

from kau.study.analysis.measurements import Measurements
from kau.study.rendering.style import plot_against_depth


def draw_figure(measurements: Measurements) -> Figure:
    """Plot `rer_full` for each method and target depth of the experiment `depths`."""
    return plot_against_depth(measurements.read_method_rows("seeds", "depths"), "rer_full", "RER (%)", 0)
