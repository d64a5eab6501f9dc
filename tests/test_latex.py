"""Tables in LaTeX."""

import pandas as pd

from kau.study.rendering.latex import format_latex

FRAME = pd.DataFrame(
    {
        "dataset": "fb15k-237",
        "backbone": "transe",
        "method": ["oracle", "kau", "graphdpo-published", "a_b%"],
        "retain_mrr": [0.9, 0.3, 0.4, 0.5],
        "leak": [0, 0.01, 0.02, -0.03],
        "depth_matched": [None, "yes", "yes", "yes"],
        "source": ["paper"] * 3 + ["ours"],
    }
)


def test_latex_bolds_best_paper_method_and_separates_additional_methods():
    lines = format_latex(FRAME, "A caption.", ["method", "retain_mrr", "leak"]).splitlines()
    assert lines[lines.index(r"\midrule") + 1 : lines.index(r"\bottomrule")] == [
        r"\multicolumn{3}{l}{\emph{FB15k-237, TransE}} \\*",
        r"oracle & 0.9000 & 0.0000 \\",
        r"KAU & 0.3000 & \textbf{0.0100} \\",
        r"GraphDPO & \textbf{0.4000} & 0.0200 \\",
        r"\cmidrule(lr){1-3}",
        r"a\_b\% & 0.5000 & $-$0.0300 \\",
    ]


def test_long_latex_table_breaks_across_pages():
    assert r"\begin{longtable}" in format_latex(pd.concat([FRAME] * 11), "A caption.", [])
