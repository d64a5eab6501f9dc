"""Score a method's trials after every epoch, on the development subsets."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from kau.auditing.metrics import compute_depth
from kau.engine.factory import ComputeConfig
from kau.graph.split import Split
from kau.model.model import Model
from kau.study.tuning.depth import create_mrr_estimator, fit_development_weights
from kau.study.tuning.search import Tuning, compute_scale_correction, sample_trial_settings
from kau.support.checkpoints import CheckpointManager, CheckpointState
from kau.support.errors import KauError
from kau.support.files import write_json
from kau.unlearning.methods.base import get_method_class
from kau.unlearning.request import Request
from kau.unlearning.runner import iterate_releases

_LOGGER = logging.getLogger(__name__)


def run_stage(
    method: str,
    settings: dict[str, Any],
    search: dict[str, list[Any]],
    tuning: Tuning,
    compute: ComputeConfig,
    split: Path,
    original: Path,
    oracle: Path,
    out: Path,
    checkpoints: CheckpointManager,
) -> None:
    """Write each trial's settings, and its depth and retention after every epoch, to `out` as JSON.

    Raises:
        KauError: The oracle's forget MRR is not below the original's, so depth is undefined.
    """
    data_split = Split.load(split)
    oracle_model = Model.load(oracle, compute)
    request = Request.from_split(Model.load(original, compute), data_split)
    original_forget_mrr = request.compute_forget_mrr(request.original)
    oracle_forget_mrr, oracle_retain_mrr = request.compute_development_mrr(oracle_model)
    weights = fit_development_weights(request.original, oracle_model, data_split)
    estimate_mrr = create_mrr_estimator(data_split, weights)
    reference_values = {
        "original_mrr": estimate_mrr(request.original),
        "oracle_mrr": estimate_mrr(oracle_model),
        "development_weights": weights.tolist(),
    }
    if not search and (fixed_method := get_method_class(method).parse(settings)).epochs == 1:
        # A single candidate needs no evaluation.
        write_json(
            out, reference_values | {"trials": [{"settings": fixed_method.model_dump(), "budgets": [{"epochs": 1}]}]}
        )
        return
    if oracle_forget_mrr >= original_forget_mrr:
        raise KauError(
            f"the oracle's forget MRR ({oracle_forget_mrr:.4f}) is not below the original's "
            f"({original_forget_mrr:.4f}), so depth is undefined; increase the training epochs or split.forget"
        )
    state = checkpoints.load() or CheckpointState({}, {"trials": [], "factor": 1.0})
    trials, scale_factor = state.values["trials"], state.values["factor"]
    for sampled_settings in sample_trial_settings(search, tuning.trials, tuning.seed)[len(trials) :]:
        trial = get_method_class(method).parse(settings | sampled_settings).scale_hyperparameters(scale_factor)
        budgets = []
        for epochs, (_, checkpoint) in enumerate(iterate_releases(trial, request, tuning.seed), 1):
            depth = float(compute_depth(original_forget_mrr, checkpoint.forget_mrr, oracle_forget_mrr))
            budgets.append({"epochs": epochs, "depth": depth, "retention": checkpoint.retain_mrr / oracle_retain_mrr})
            if depth > tuning.deepest:
                break
        trials.append({"settings": trial.model_dump(), "budgets": budgets})
        depths = [budget["depth"] for budget in budgets]
        summary = (f"{budget['depth']:.2f}/{budget['retention']:.3f}" for budget in budgets)
        _LOGGER.info(
            "%s scaled by %.2f, depth/retention by epoch: %s", sampled_settings, scale_factor, " ".join(summary)
        )
        scale_factor *= compute_scale_correction(depths, trial.epochs)
        checkpoints.save_if_due(partial(CheckpointState, {}, {"trials": trials, "factor": scale_factor}))
    write_json(out, reference_values | {"trials": trials})
