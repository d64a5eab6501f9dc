"""Table 16: the forms of the response as predictors."""

import pandas as pd

from kau.study.analysis.aggregates import average_over_seeds
from kau.study.analysis.measurements import ARM, SETTING, Measurements
from kau.study.tables.table15 import summarize_predictions

_AVERAGED_COLUMNS = ["pearson", "spearman", "predicted", "realised"]


def summarize_by_seed(measurements: Measurements) -> pd.DataFrame:
    """Return the correlations and the mean recovery per response form and seed, averaged over quintiles."""
    quintiles = summarize_predictions(measurements).groupby([*ARM, "form", "seed"], sort=False)
    return quintiles.agg({**dict.fromkeys(_AVERAGED_COLUMNS, "mean"), "n_facts": "sum"}).reset_index()


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return `summarize_by_seed` averaged over seeds."""
    return average_over_seeds(summarize_by_seed(measurements), [*SETTING, "form"], _AVERAGED_COLUMNS, ["n_facts"])
