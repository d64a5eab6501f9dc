"""Measurement lookups for one data set and backbone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kau.auditing.metrics import Values
from kau.auditing.statistics import Interval, estimate_ratio, estimate_seed_mean
from kau.study.analysis.aggregates import read_depth_seeds
from kau.study.analysis.measurements import SETTING, Measurements
from kau.study.tables import table14, table15, table16

GRAPHDPO = "graphdpo-published"
ZEROFISHER = "zerofisher-published"
BASELINES = (GRAPHDPO, ZEROFISHER)
"""The paper's claims are about the published forms, not the strengthened ones."""


def _read_depth_curves(measurements: Measurements) -> pd.DataFrame:
    counts = measurements.read("seeds", "depths")[[*SETTING, "n_report"]].drop_duplicates()
    return measurements.read("curves", "depths").merge(counts)


_RECOVERY_COLUMNS = ("exrec", "leak", "rer")
_FRAME_READERS: dict[str, tuple[str, Callable[[Measurements], pd.DataFrame]]] = {
    **{
        name: (name, lambda measurements, name=name: measurements.read("seeds", name))
        for name in ("main", "never_trained", "add_ons", "objectives", "ablations")
    },
    "oracles": ("main", lambda measurements: measurements.read("oracles")),
    "updates": ("main", lambda measurements: measurements.read("updates")),
    "depths": ("depths", read_depth_seeds),
    "depth_curves": ("depths", _read_depth_curves),
    "rows": ("diagnostics", table14.compute_fractions),
    "quintiles": ("diagnostics", table15.summarize_predictions),
    "predictors": ("diagnostics", table16.summarize_by_seed),
}
"""For each frame name, the experiment that it needs and the function that reads it."""


class NotMeasuredError(Exception):
    """The experiment, the method or enough seeds were not run."""


def load_frames(measurements: Measurements) -> dict[str, pd.DataFrame]:
    """Return the frames whose experiments were run, keyed by frame name."""
    return {
        name: read_frame(measurements)
        for name, (experiment, read_frame) in _FRAME_READERS.items()
        if experiment in measurements.experiments
    }


@dataclass
class Setting:
    """The measurements of one data set and backbone. A lookup of missing data raises `NotMeasuredError`."""

    frames: dict[str, pd.DataFrame]
    dataset: str
    backbone: str
    use_full: bool = False
    """Read recovery on all reported triples, and not on the probe's report half as the paper does."""
    seed_counts: list[int] = field(default_factory=list)
    """The number of seeds behind each lookup so far."""
    triple_counts: list[int] = field(default_factory=list)
    """The number of triples behind each lookup so far."""

    def select_rows(self, frame_name: str, method: str, **filters: object) -> pd.DataFrame:
        """Return this setting's rows of a frame for `method`, whose columns have the values in `filters`."""
        if frame_name in _FRAME_READERS and frame_name not in self.frames:
            raise NotMeasuredError(f"frame {frame_name!r} was not measured")
        rows = self.frames[frame_name]
        for column, value in {"dataset": self.dataset, "backbone": self.backbone, "method": method, **filters}.items():
            rows = rows[rows[column] == value]
        if rows.empty:
            raise NotMeasuredError(f"frame {frame_name!r} has no rows for method={method!r} with filters {filters}")
        return rows

    def get_values(self, method: str, column: str, frame_name: str = "main", **filters: object) -> Values:
        """Return `column` of the selected rows, and append their sample sizes to `seed_counts` and `triple_counts`."""
        rows = self.select_rows(frame_name, method, **filters)
        column += "_full" if self.use_full and column in _RECOVERY_COLUMNS and f"{column}_full" in rows else ""
        if method != "oracle" and filters.get("model") != "oracle":
            self.seed_counts.append(int(rows["n_seeds"].min() if "n_seeds" in rows else rows["seed"].nunique()))
        count_column = (
            "n_report" if column in _RECOVERY_COLUMNS else "n_retain" if column.startswith("ret") else "n_full"
        )
        self.triple_counts += [int(rows[key].min()) for key in (count_column, "n_facts") if key in rows]
        return np.asarray(rows[column].to_numpy(float, na_value=np.nan))

    def get_seed_values(self, method: str, column: str, seed_count: int) -> Values:
        """Return one value per seed of `main`, requiring at least `seed_count` seeds.

        A statistic such as a range or a p-value is comparable only over the paper's number of seeds.
        """
        if len(values := self.get_values(method, column)) < seed_count:
            raise NotMeasuredError(f"method {method!r} has {len(values)} seeds; expected at least {seed_count}")
        return values

    def get_depth_values(self, method: str, column: str) -> Values:
        """Return a row for each target depth, shallowest first, and a column for each seed."""
        targets = sorted(self.select_rows("depths", method)["target"].unique())
        if len(targets) < 2:
            raise NotMeasuredError(f"method {method!r} has {len(targets)} target depth; expected at least 2")
        return np.array([self.get_values(method, column, "depths", target=target) for target in targets])

    def compute_depth_increase(self, method: str, column: str) -> Values:
        """Return `column` at the deepest target minus `column` at the shallowest, per seed."""
        values = self.get_depth_values(method, column)
        return np.asarray(values[-1] - values[0])

    def estimate_mean(self, method: str, column: str, frame_name: str = "main", **filters: object) -> Interval:
        """Return the mean of `column`, with its interval over seeds."""
        return estimate_seed_mean(self.get_values(method, column, frame_name, **filters))

    def estimate_difference(self, first: str, second: str, column: str, frame_name: str = "main") -> Interval:
        """Return the mean of `column` for the method `first` minus that for `second`, paired by seed."""
        return estimate_seed_mean(
            self.get_values(first, column, frame_name) - self.get_values(second, column, frame_name)
        )

    def estimate_leak_ratio(self, first: str, second: str, frame_name: str = "main") -> Interval:
        """Return the Leak of the method `first` divided by that of `second`, with its interval over seeds."""
        return estimate_ratio(self.get_values(first, "leak", frame_name), self.get_values(second, "leak", frame_name))

    def estimate_reduction(self, first: str, second: str, frame_name: str = "main") -> Interval:
        """Return the percentage by which `first` leaks less than `second`."""
        return convert_to_reduction(self.estimate_leak_ratio(first, second, frame_name))

    def find_lowest_leak(self, methods: Iterable[str], frame_name: str = "main") -> str:
        """Return the name of the method with the lowest mean Leak."""
        return min(methods, key=lambda method: self.get_values(method, "leak", frame_name).mean())


def create_point_intervals(values: Iterable[float]) -> list[Interval]:
    """Return zero-width intervals, for values that a claim states exactly, such as a p-value or a maximum."""
    return [Interval(*[float(value)] * 3) for value in values]


def convert_to_percent(ratio: Interval) -> Interval:
    """Return `100 * ratio`, for the value and both bounds."""
    return Interval(*(100 * value for value in ratio))


def convert_to_reduction(ratio: Interval) -> Interval:
    """Return `100 * (1 - ratio)`, which swaps the lower and upper bounds."""
    return Interval(*(100 * (1 - value) for value in (ratio.value, ratio.high, ratio.low)))


Measure = Callable[[Setting], list[Interval]]
