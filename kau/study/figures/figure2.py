"""Figure 2: relearning curves."""

from matplotlib.figure import Figure

from kau.study.analysis.measurements import Measurements
from kau.study.rendering.style import ORACLE_LINE, add_legend, create_panels, group_by_method, plot_band

_UPDATE_SORT_COLUMNS = ["rate", "neighbours", "never_trained", "others"]


def draw_figure(measurements: Measurements) -> Figure:
    """Plot the forget MRR and Leak by epoch, under the grid's strongest update."""
    # Measurements of commit e6e748f have only the probe's curves, each method's under its own worst update.
    has_shared_update = measurements.has_measurement("selection")
    curves = measurements.read_method_rows("selection" if has_shared_update else "curves")
    figure, columns = create_panels(curves, "update epoch", ["forget MRR", "Leak"])
    for setting, (mrr_axes, leak_axes) in columns:
        if has_shared_update:
            # The strongest update is fixed in advance, so these triples did not influence its selection.
            update = setting.sort_values(_UPDATE_SORT_COLUMNS)["update"].iloc[-1]
            setting = setting[setting["update"] == update]
            mrr_axes.set_title(f"{mrr_axes.get_title()}\nupdate {update}")
            mrr_axes.plot(setting.groupby("epoch")["oracle_mrr"].first(), **ORACLE_LINE)
        leak_axes.axhline(0, **ORACLE_LINE)
        for rows, style in group_by_method(setting):
            plot_band(mrr_axes, rows, "forget_mrr", style)
            plot_band(leak_axes, rows, "leak", style)
            if not has_shared_update:
                mrr_axes.plot(
                    rows.groupby("epoch")["oracle_mrr"].first(),
                    color=style["color"],
                    linestyle="--",
                    linewidth=ORACLE_LINE["linewidth"],
                )
    return add_legend(figure)
