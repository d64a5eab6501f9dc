"""Table 8: significance tests of KAU's Leak against each baseline's."""

import pandas as pd

from kau.auditing.statistics import run_mann_whitney_test, run_welch_test
from kau.study.analysis.measurements import ARM, Measurements

_INTERVAL_COLUMNS = [f"{name}{suffix}" for name in ("difference", "reduction") for suffix in ("", "_low", "_high")]
_COLUMNS = [
    *ARM,
    "n_seeds",
    "kau_leak",
    "leak",
    "welch_t",
    "welch_p",
    "mann_whitney_u",
    "mann_whitney_p",
    "n_report",
    "n_full",
]


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per baseline, with Welch and Mann–Whitney tests over seeds and intervals over triples."""
    arms = dict(list(measurements.read_method_rows("seeds").groupby(ARM, sort=False)))
    rows = []
    for (dataset, backbone, method), seeds in arms.items():
        if method != "kau" and (dataset, backbone, "kau") in arms:
            kau_leaks, baseline_leaks = arms[dataset, backbone, "kau"]["leak"].to_numpy(), seeds["leak"].to_numpy()
            test_results = *run_welch_test(kau_leaks, baseline_leaks), *run_mann_whitney_test(kau_leaks, baseline_leaks)
            counts = seeds["n_report"].iloc[0], seeds["n_full"].iloc[0]
            rows.append(
                (
                    dataset,
                    backbone,
                    method,
                    len(baseline_leaks),
                    kau_leaks.mean(),
                    baseline_leaks.mean(),
                    *test_results,
                    *counts,
                )
            )
    return pd.DataFrame(rows, columns=_COLUMNS).merge(
        measurements.read("intervals")[[*ARM, *_INTERVAL_COLUMNS]], on=ARM
    )
