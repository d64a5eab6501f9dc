"""Compute the audit verdict of each release of an experiment, and of one oracle, against the other oracles."""

from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from kau.auditing.checks import compute_leaks, decide_verdict, run_checks
from kau.auditing.examination import Examination
from kau.auditing.suites import get_workflow_suite, list_evaluation_points
from kau.graph.ranks import compute_mrr
from kau.study.analysis.measurements import write_measurement
from kau.support.arrays import read_arrays
from kau.support.files import read_json

_EXAMINATION_FORMAT_VERSION = 1
"""The newest version of the examination file that this stage reads."""


def _load_examination(examination_path: Path) -> Examination:
    return Examination(**read_arrays(examination_path, "examination", _EXAMINATION_FORMAT_VERSION)[0])


def run_stage(
    kind: str,
    arms: list[dict[str, Any]],
    n_references: int,
    references: list[Path],
    examinations: list[Path],
    records: list[Path],
    out_checks: Path,
    out_stresses: Path,
) -> None:
    """Write each release's checks to `out_checks`, and its Leak per scenario and epoch to `out_stresses`.

    For each arm in order, `references` has `n_references` examinations (the original's, then the oracles'), and
    `examinations` and `records` have the arm's `n_seeds` entries.
    """
    evaluation_points = list_evaluation_points(get_workflow_suite(kind))
    reference_paths = iter(references)
    release_paths = zip(examinations, records, strict=True)
    verdict_rows, curve_rows = [], []
    for arm in arms:
        original, *oracles = map(_load_examination, islice(reference_paths, n_references))
        for examination_path, record_path in islice(release_paths, arm.pop("n_seeds")):
            release = _load_examination(examination_path)
            record = read_json(record_path)
            checks = run_checks(release, original, oracles)
            labels = arm | {"seed": record["seed"]}
            verdict_rows.append(
                labels
                | {"verdict": decide_verdict(checks)}
                | {
                    status: " ".join(name for name, check in checks.items() if check.status == status)
                    for status in ("failed", "inconclusive")
                }
                | {name: check.estimate.value for name, check in checks.items()}
                | {"neighbour_mrr": compute_mrr(release.neighbours), "cpu_seconds": record["cpu_seconds"]}
                | {"n_oracles": len(oracles), "n_facts": len(release.forgotten)}
            )
            for (scenario, epoch), leak_by_triple in zip(
                evaluation_points, compute_leaks(release, oracles), strict=True
            ):
                standard_error = leak_by_triple.std() / len(leak_by_triple) ** 0.5
                curve_rows.append(
                    labels
                    | {"stress": scenario, "epoch": epoch, "leak": leak_by_triple.mean(), "error": standard_error}
                )
    write_measurement(out_checks, pd.DataFrame(verdict_rows))
    write_measurement(out_stresses, pd.DataFrame(curve_rows))
