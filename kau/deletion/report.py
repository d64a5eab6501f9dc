"""Formatting of an audit result as text and as a self-contained HTML page."""

import base64
import io
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kau import __version__
from kau.support.files import StrPath, write_text
from kau.support.plot_style import COLOURS, STYLE

CHECK_COLUMNS = "check", "result", "value", "95% interval", "limits"
_TITLE_SEARCH_BYTES = 256
"""Length of the file prefix that is searched for the title, which identifies a report."""
_MAX_PLOTTED_UPDATES = 10
"""Number of updates in the bar chart of Leak."""
_MAX_LEAK_AXIS_BINS = 4
"""Maximum number of tick intervals on the bar chart's x axis."""
_FIGURE_SIZE_INCHES = (10.5, 3.2)
"""Width and height of the figure with the three plots."""
_ROLE_COLOURS = {"original": "0.55", "oracle": "black", "release": COLOURS[0]}
_VERDICT_SUMMARIES = {
    "passed": "By every check that could be made, the release behaves like a model retrained without the triples.",
    "failed": "The release does not behave like a model retrained without the triples. See the failed checks.",
    "inconclusive": "There was no comparable oracle, or the measurements were too noisy to decide every check.",
}
_CSS = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
table { border-collapse: collapse; width: 100% } img { max-width: 100% } div { overflow-x: auto }
th, td { text-align: left; padding: .35rem .6rem; border-bottom: 1px solid #ddd; vertical-align: top }
td:not(:last-child) { white-space: pre }
.passed { color: #00704f } .failed { color: #b3340a } .inconclusive { color: #8a6100 }
"""


def _render_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    header_html = "".join(f"<th>{escape(name)}</th>" for name in header)
    body_html = "".join("<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>\n" for row in rows)
    return f"<div><table><thead><tr>{header_html}</tr></thead>\n<tbody>{body_html}</tbody></table></div>"


def _format_range(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"at least {low:.3g}" if low is not None else f"at most {high:.3g}" if high is not None else ""
    return f"{low:.3g} to {high:.3g}"


def format_check(name: str, check: Mapping[str, Any]) -> tuple[str, str, str, str, str]:
    """Return the text cells for `CHECK_COLUMNS`, given one item of an audit result's `checks`."""
    status = "FAILED" if check["status"] == "failed" else check["status"]
    value = "" if check["value"] is None else f"{check['value']:.3g}"
    return name, status, value, _format_range(*check["interval"]), _format_range(check["low"], check["high"])


def describe_scope(audit: Mapping[str, Any]) -> str:
    """Return sentences that state how many triples were examined or excluded, and which oracles were used."""
    oracle_description = f"against {audit['oracles']} oracle(s): {'; '.join(audit['oracle_sources'])}"
    sentences = [
        f"{audit['facts']:,} deleted triples were examined "
        f"{oracle_description if audit['oracles'] else 'without an oracle, which is a weaker check'}."
    ]
    if audit["skipped"]:
        sentences.append(f"{audit['skipped']:,} more have labels that the release lacks.")
    if audit["never_trained"]:
        sentences.append(f"{audit['never_trained']:,} more are not in the original's training set.")
    if not audit["comparable"]:
        sentences.append("An oracle's retained MRR differs too much from the original's: check its recipe.")
    return " ".join(sentences)


def list_reasons(audit: Mapping[str, Any]) -> list[str]:
    """Return an explanatory sentence for each check that neither passed nor failed."""
    checks = audit["checks"].items()
    return [f"{name} is {check['status']}: {check['reason']}." for name, check in checks if check["reason"]]


def find_report_conflict(path: Path) -> str | None:
    """Return why a report must not replace the file at `path`, or None if it may."""
    with path.open("rb") as file:
        return None if b"<title>kau audit: " in file.read(_TITLE_SEARCH_BYTES) else "is not a kau audit report"


def _render_plots(audit: Mapping[str, Any]) -> str:
    """Return an `<img>` element that embeds the rank distribution, MRR and Leak plots as one PNG."""
    updates = pd.DataFrame(audit["updates"])
    worst_update = updates[updates["update"] == updates.loc[updates["leak"].idxmax(), "update"]]
    max_leaks = updates.groupby("update")["leak"].max().nlargest(_MAX_PLOTTED_UPDATES).sort_values()
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=_FIGURE_SIZE_INCHES, layout="constrained")
        rank_axes, mrr_axes, leak_axes = figure.subplots(1, 3)
        for role in audit["forget_mrr"]:
            style = {"color": _ROLE_COLOURS[role], "label": role}
            quantiles = audit["rank_quantiles"][role]
            rank_axes.semilogx(quantiles, np.linspace(0, 100, len(quantiles)), **style)
            mrr_axes.plot(
                [0, *worst_update["epoch"]], [audit["forget_mrr"][role], *worst_update[role]], marker="o", **style
            )
        rank_axes.set(title="Deleted triples' ranks at release", xlabel="rank", ylabel="% at this rank or better")
        mrr_axes.set(title=f"Under {worst_update['update'].iloc[0]}", xlabel="update epoch", ylabel="forget MRR")
        leak_axes.barh(max_leaks.index, max_leaks, color=_ROLE_COLOURS["release"])
        leak_axes.set(
            title="Leak by update", xlabel=f"MRR regained beyond the {'oracle' if audit['oracles'] else 'original'}"
        )
        leak_axes.locator_params(axis="x", nbins=_MAX_LEAK_AXIS_BINS)
        rank_axes.xaxis.set_major_formatter("{x:,.0f}")
        rank_axes.minorticks_off()
        rank_axes.legend()
        figure.savefig(image := io.BytesIO(), format="png")
    alt_text = "The deleted triples' ranks, their MRR under the update with the largest Leak, and Leak by update"
    return f'<img alt="{alt_text}" src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'


def write_report(path: StrPath, audit: Mapping[str, Any]) -> None:
    """Write a result of `audit_release` as an HTML page. The file is private, because it lists deleted triples."""
    verdict = audit["verdict"]
    roles = list(audit["forget_mrr"])
    check_rows = [(*format_check(name, check), check["meaning"]) for name, check in audit["checks"].items()]
    exposed_rows = [
        (*row["fact"], *("{:g} / {:g}".format(*row[role]) for role in roles)) for row in audit["most_exposed"]
    ]
    write_text(
        path,
        f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>kau audit: {verdict}</title><link rel="icon" href="data:,"><style>{_CSS}</style>
<h1>Audit: <span class="{verdict}">{verdict}</span></h1>
<p>{_VERDICT_SUMMARIES[verdict]} {escape(describe_scope(audit))}
This is evidence of approximate unlearning, not a certificate of erasure.</p>
<h2>Checks</h2>
{_render_table([*CHECK_COLUMNS, "what it is"], check_rows)}
<ul>{"".join(f"<li>{escape(reason)}</li>" for reason in list_reasons(audit))}</ul>
<h2>Relearning</h2>
{_render_plots(audit)}
<p>An update's name gives the fraction of the new triples (u), the number of retained triples per involved entity (n),
the fraction of other retained triples (o), and the multiple of the training learning rate (r).</p>
<h2>The most exposed triples</h2>
<p>These have the highest mean reciprocal rank, after subtracting that of any oracles. The numbers are the ranks of tail
and head at release.
<strong>This table names deleted triples: keep the page as private as they are.</strong></p>
{_render_table(["head", "relation", "tail", *roles], exposed_rows)}
<p>Made by kau {__version__}.</p></html>
""",
        private=True,
    )
