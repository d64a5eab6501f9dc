"""The paper's claims, each with the corresponding measurement and a verdict."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from kau.auditing.statistics import Interval
from kau.study.analysis.measurements import Measurements
from kau.study.claims import headline, variants
from kau.study.claims.setting import NotMeasuredError, Setting, load_frames
from kau.study.claims.verdicts import Claim, judge_claim

PAPER_FILE = Path(__file__).parents[1] / "paper.csv"
MEASURES = headline.MEASURES | variants.MEASURES
_BACKBONES = ("transe", "transh", "rotate")
_MEASURED_DIGITS = 3
"""Significant digits of a measured value."""
_PAPER_DIGITS = 5
"""Significant digits of a value quoted from the paper."""
_INTEGER_THRESHOLD = 1000
"""Values of at least this magnitude are printed as integers, to avoid exponent notation."""


def build_table(measurements: Measurements) -> pd.DataFrame:
    """Return one row for each aspect (ordering or magnitude) of each claim in `paper.csv`."""
    frames = load_frames(measurements)
    rows = []
    statements = pd.read_csv(PAPER_FILE, comment="#", dtype={"source": str})
    for statement in statements[statements["role"] == "claim"].to_dict("records"):
        (cases, sample_sizes), (full_cases, _) = (
            _measure_claim(statement, frames, use_full) for use_full in (False, True)
        )
        for aspect, paper_text, claim in _list_aspects(statement):
            rows.append(
                {
                    **{key: statement[key] for key in ("id", "source", "claim", "dataset", "backbone")},
                    "aspect": aspect,
                    "paper": paper_text,
                    "ours": _format_range(case.value for case in cases),
                    "interval": _format_range(endpoint for case in cases for endpoint in case[1:]),
                    "verdict": judge_claim(claim, cases),
                    "ours_full": "" if full_cases == cases else _format_range(case.value for case in full_cases),
                    "n_cases": len(cases),
                    **sample_sizes,
                }
            )
    return pd.DataFrame(rows)


def _measure_claim(
    statement: dict[str, Any], frames: dict[str, pd.DataFrame], use_full: bool
) -> tuple[list[Interval], dict[str, int]]:
    """Return the claim's cases, and the minimum seed and triple counts behind any case.

    There are no cases unless the claim's data set was run with every backbone and method that the claim refers to.
    """
    backbones = _BACKBONES if statement["backbone"] == "all" else [statement["backbone"]]
    measure = MEASURES[statement["id"]]
    settings = [Setting(frames, statement["dataset"], backbone, use_full) for backbone in backbones]
    try:
        cases = [case for setting in settings for case in measure(setting)]
    except NotMeasuredError:
        cases, settings = [], []
    return cases, {
        "n_seeds": min((count for setting in settings for count in setting.seed_counts), default=int(bool(cases))),
        "n_triples": min((count for setting in settings for count in setting.triple_counts), default=0),
    }


def _list_aspects(statement: dict[str, Any]) -> Iterator[tuple[str, str, Claim]]:
    """Yield the name, the paper's statement and the claim, for the ordering and the magnitude that it asserts."""
    low, high, direction, neutral = (statement[key] for key in ("low", "high", "direction", "neutral"))
    if pd.notna(direction):
        yield "ordering", f"{direction} {neutral:g}", Claim.from_ordering(direction, neutral)
    if pd.notna(low):
        bound = f"at most {high:g}" if math.isinf(low) else f"at least {low:g}" if math.isinf(high) else None
        yield (
            "magnitude",
            bound or _format_range([low, high], _PAPER_DIGITS),
            Claim.from_magnitude(low, high, statement["tolerance"]),
        )


def _format_range(values: Iterable[float], digits: int = _MEASURED_DIGITS) -> str:
    sorted_values = sorted(value for value in values if not math.isnan(value))
    bounds = (
        f"{value:.0f}" if abs(value) >= _INTEGER_THRESHOLD else f"{value:.{digits}g}"
        for value in (*sorted_values[:1], *sorted_values[-1:])
    )
    return " to ".join(dict.fromkeys(bounds))
