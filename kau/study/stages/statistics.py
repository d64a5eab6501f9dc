"""Reduce an experiment's ranks to its compact measurements."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kau.auditing.metrics import Values
from kau.auditing.statistics import bootstrap_means, compute_percentile_interval
from kau.study.analysis import summaries
from kau.study.analysis.audits import Audit
from kau.study.analysis.measurements import write_measurement
from kau.study.analysis.summaries import Row
from kau.support.files import read_json, write_json

_RECORD_COLUMNS = ("seed", "steps", "optimizer_steps", "retain_passes", "seconds", "cpu_seconds", "threads")
_ARM_COLUMNS = ("dataset", "backbone", "method", "target")
_LABEL_COLUMNS = ("assumption", "variation")
_LOSS_COLUMNS = [*_ARM_COLUMNS, "seed", "epoch", "loss"]


def run_stage(
    arms: list[dict[str, Any]], resamples: int, audits: list[Path], records: list[Path], out: list[Path]
) -> None:
    """Write the measurement files in `out`, each identified by its stem.

    `audits` has one file per arm, and `records` one per release of each arm, in order. `resamples` is the number of
    bootstrap resamples.
    """
    rows: dict[str, list[Row]] = defaultdict(list)
    leak_by_setting: dict[tuple[str, ...], list[tuple[Row, Values]]] = defaultdict(list)
    record_iterator = map(read_json, records)
    for arm_description, path in zip(arms, audits, strict=True):
        arm = {key: arm_description[key] for key in (*_ARM_COLUMNS, *_LABEL_COLUMNS) if key in arm_description}
        audit = Audit.load(path)
        arm_records = list(islice(record_iterator, len(audit.releases)))
        seeds = [record["seed"] for record in arm_records]
        arm_rows = {
            "seeds": [
                {key: record.get(key) for key in _RECORD_COLUMNS} | row
                for record, row in zip(arm_records, summaries.list_seed_rows(audit), strict=True)
            ],
            "curves": summaries.list_curve_rows(audit, seeds),
            "updates": summaries.list_update_rows(audit),
            "selection": summaries.list_selection_rows(audit),
            "oracles": summaries.list_oracle_rows(audit, seeds),
            "losses": [
                {"seed": seeds[0], "epoch": epoch, "loss": loss}
                for epoch, loss in enumerate(arm_records[0].get("losses", []), 1)
            ],
            "tuned": [{"settings": arm_records[0]["settings"]}] if "settings" in arm_records[0] else [],
        }
        for name, new_rows in arm_rows.items():
            rows[name] += [arm | row for row in new_rows]
        leak_by_setting[arm["dataset"], arm["backbone"], arm.get("variation", "")].append(
            (arm, summaries.compute_leak_by_triple(audit))
        )
    rows["intervals"] = [row for group in leak_by_setting.values() for row in _list_interval_rows(group, resamples)]
    for file in out:
        if file.suffix == ".json":
            write_json(file, rows[file.stem])
        else:
            frame = pd.DataFrame(rows[file.stem], columns=_LOSS_COLUMNS if file.stem == "losses" else None)
            write_measurement(file, frame)


def _list_interval_rows(group: list[tuple[Row, Values]], resamples: int) -> Iterator[Row]:
    """Yield each arm's bootstrap intervals of `leak_full`, `difference` and `reduction`.

    `difference` is KAU's `leak_full` minus the arm's at the same target depth, and `reduction` is the percentage by
    which KAU's is lower.
    """
    bootstrapped_means = bootstrap_means(np.array([values for _, values in group]), resamples, seed=0)
    kau_means_by_target = {
        arm["target"]: bootstrapped_means[index] for index, (arm, _) in enumerate(group) if arm["method"] == "kau"
    }
    for (arm, _), arm_means in zip(group, bootstrapped_means, strict=True):
        kau_means = kau_means_by_target.get(arm["target"], np.nan) if arm["method"] != "kau" else np.nan
        with np.errstate(divide="ignore", invalid="ignore"):
            series = {
                "leak_full": arm_means,
                "difference": kau_means - arm_means,
                "reduction": 100 * (1 - kau_means / arm_means),
            }
            intervals = {name: compute_percentile_interval(values) for name, values in series.items()}
        suffixes = "", "_low", "_high"
        yield arm | {
            name + suffix: value
            for name, interval in intervals.items()
            for suffix, value in zip(suffixes, interval, strict=True)
        }
