"""The loss and the update levels that the calibration rule chooses for each backbone."""

import pandas as pd

from kau.study.analysis.calibration import choose_levels
from kau.study.analysis.measurements import SETTING, Measurements


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per data set, backbone and candidate level, with the flags `benign` and `chosen`."""
    rows = pd.concat(
        cells.filter(regex="^(dataset|backbone|loss|valid_mrr_.*|retain_mrr)$")
        .head(1)
        .merge(choose_levels(cells), "cross")
        for _, cells in measurements.read("cells", "calibration").groupby(SETTING, sort=False)
    )
    return rows.assign(**{name: rows[name].map({True: "yes", False: "no"}) for name in ("benign", "chosen")})
