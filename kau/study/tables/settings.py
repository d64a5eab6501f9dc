"""The settings that tuning chose for Table 1's methods."""

import json

import pandas as pd

from kau.study.analysis.measurements import Measurements
from kau.study.rendering.names import get_display_name


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row per method and setting, with a column for each data set and backbone."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for arm in measurements.read_tuned_settings():
        column = f"{get_display_name(arm['dataset'])}, {get_display_name(arm['backbone'])}"
        for name, value in arm["settings"].items():
            text = f"{value:.3g}" if isinstance(value, float) else json.dumps(value).strip('"')
            rows.setdefault((arm["method"], name), {"method": arm["method"], "setting": name})[column] = text
    return pd.DataFrame(list(rows.values()))
