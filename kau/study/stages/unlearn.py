"""Produce one release, with the tuned settings for a target depth."""

from pathlib import Path

import numpy as np

from kau.engine.counting import count_work
from kau.engine.factory import ComputeConfig
from kau.graph.split import Split
from kau.model.model import Model
from kau.study.timing import measure_time
from kau.study.tuning.depth import create_mrr_estimator
from kau.study.tuning.search import select_best_settings, select_matched_settings
from kau.support.files import read_json, write_json
from kau.unlearning.methods.base import get_method_class
from kau.unlearning.request import Request
from kau.unlearning.runner import run_method, unlearn_to_depth

_DEPTH_TOLERANCE = 0.005
"""The accepted difference between a release's estimated depth and its target."""


def run_stage(
    method: str,
    target: float,
    match_depth: bool,
    seed: int,
    compute: ComputeConfig,
    split: Path,
    original: Path,
    trials: Path,
    out: Path,
    out_record: Path,
) -> None:
    """Write the release to `out`, and its settings, work counts and timing to `out_record`.

    `trials` is the output of the stage `tune`. If `match_depth` is true, the release is interpolated to depth `target`.
    """
    tuning = read_json(trials)
    data_split = Split.load(split)
    request = Request.from_split(Model.load(original, compute), data_split)
    settings = (select_matched_settings if match_depth else select_best_settings)(tuning["trials"], target)
    unlearner = get_method_class(method).parse(settings)
    oracle_mrr_drop = tuning["original_mrr"] - tuning["oracle_mrr"]
    with measure_time() as timing, count_work() as work:
        if match_depth:
            estimate_mrr = create_mrr_estimator(data_split, np.array(tuning["development_weights"]))
            target_mrr = tuning["original_mrr"] - target * oracle_mrr_drop
            model, checkpoint = unlearn_to_depth(
                unlearner, request, seed, estimate_mrr, target_mrr, _DEPTH_TOLERANCE * oracle_mrr_drop
            )
        else:
            model, checkpoint = run_method(unlearner, request, seed)
    # No ledger records this request. Its id is fixed so that a seed determines the file's bytes.
    model.history = request.original.history.with_training_set(
        request.retain, model.vocabulary, origin="edited", seed=seed, requests=("workflow",)
    )
    model.save(out)
    counts = {
        "steps": checkpoint.steps,
        "optimizer_steps": work.steps,
        "retain_passes": work.trained_triples / len(request.retain_edges),
    }
    write_json(out_record, {"seed": seed, "settings": settings | {"epochs": checkpoint.epoch}, **counts, **timing})
