"""Figure 5: retained MRR against forgetting depth."""

from matplotlib.figure import Figure

from kau.study.analysis.aggregates import read_depth_seeds
from kau.study.analysis.measurements import Measurements
from kau.study.rendering.style import plot_against_depth


def draw_figure(measurements: Measurements) -> Figure:
    """Plot the retention for each method and target depth of the experiment `depths`."""
    return plot_against_depth(read_depth_seeds(measurements), "retention", "retained MRR (% of the oracle's)", 100)
