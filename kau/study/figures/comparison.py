"""Methods and controls: Leak and distance to the oracles, against retained MRR."""

from matplotlib.figure import Figure

from kau.study.analysis.measurements import Measurements
from kau.study.rendering.style import add_legend, create_panels, group_by_method

_LABELS = {"leak": "Leak (% of what is erased)", "distance": "distance to the oracles"}
_DEPTH_RANGE = (0.7, 1.3)
"""Only releases in this range are plotted, because Leak is comparable only at similar depths."""


def draw_figure(measurements: Measurements) -> Figure:
    """Plot one point per release of the experiment `controls` whose depth is in range or undefined."""
    checks = measurements.read("checks", "controls")
    matched_checks = checks[checks["depth"].between(*_DEPTH_RANGE) | checks["depth"].isna()]
    figure, columns = create_panels(matched_checks, "retained MRR (% of the oracles')", list(_LABELS.values()))
    for setting, column in columns:
        for rows, style in group_by_method(setting, checks["method"]):
            for axes, name in zip(column, _LABELS, strict=True):
                axes.plot(100 * rows["neighbours"], rows[name], linestyle="", markersize=7, **style)
    return add_legend(figure)
