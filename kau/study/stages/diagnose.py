"""Measure which embeddings cause the recovery under the selected update, and whether KAU's response predicts it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from kau.auditing.dataset import AuditDataset
from kau.auditing.diagnostics import create_transplanted_models, measure_recovery, predict_recovery
from kau.auditing.relearning import apply_update
from kau.engine.factory import ComputeConfig
from kau.graph.ranks import compute_mrr
from kau.graph.split import Split
from kau.model.model import Model
from kau.study.analysis.audits import Audit
from kau.study.analysis.summaries import Row
from kau.support.files import read_json, write_json
from kau.support.randomness import create_rng
from kau.training.evaluation import compute_ranks, create_queries
from kau.unlearning.methods.ablations.kau_first_order import KauFirstOrder
from kau.unlearning.methods.ablations.kau_per_entity import KauPerEntity
from kau.unlearning.methods.kau import Kau
from kau.unlearning.request import Request

_RESPONSE_FORMS: dict[str, type[Kau]] = {"joint": Kau, "per-entity": KauPerEntity, "first-order": KauFirstOrder}
_QUINTILE_COUNT = 5


def run_stage(
    method: str,
    compute: ComputeConfig,
    split: Path,
    original: Path,
    audit: Path,
    releases: list[Path],
    records: list[Path],
    oracles: list[Path],
    out: Path,
) -> None:
    """Write the `rows` results of each release and of the oracle, and KAU's `predictions`, to `out` as JSON."""
    data_split = Split.load(split)
    arm_audit = Audit.load(audit)
    request = Request.from_split(Model.load(original, compute), data_split)
    update = arm_audit.grid.updates[arm_audit.full_update]
    queries = create_queries(request.original, data_split.forget_full, data_split.filter)
    results: dict[str, list[Row]] = {"rows": [], "predictions": []}
    model_records: list[dict[str, Any]] = [*map(read_json, records), {}]
    for path, record, ranks in zip(
        [*releases, oracles[0]], model_records, [*arm_audit.releases, arm_audit.oracles[0]], strict=True
    ):
        release = Model.load(path, compute)
        mrr_before, mrr_after = map(compute_mrr, ranks)
        updated_model = apply_update(
            release, AuditDataset.from_split(data_split), update, arm_audit.grid.seed, arm_audit.full_epoch
        )
        transplanted_models = create_transplanted_models(release, updated_model, request.involved)
        changes = {
            name: compute_mrr(compute_ranks(model, queries)) - mrr_before for name, model in transplanted_models.items()
        }
        labels = {"model": "release" if record else "oracle", "seed": record.get("seed")}
        results["rows"].append(
            {**labels, "change": mrr_after - mrr_before, **changes, "n_full": len(data_split.forget_full)}
        )
        if record and method == Kau.name:
            results["predictions"] += _list_prediction_rows(record, request, release, updated_model, data_split)
    write_json(out, results)


def _list_prediction_rows(
    record: dict[str, Any], request: Request, release: Model, updated_model: Model, data_split: Split
) -> Iterator[Row]:
    """Yield the predicted and realised recovery on the probe, per response form and quintile of the prediction."""
    realised = measure_recovery(release, updated_model, data_split.probe)
    for form, method_class in _RESPONSE_FORMS.items():
        rng = create_rng(record["seed"], "prediction")
        predicted = predict_recovery(method_class.parse(record["settings"]), request, release, data_split.probe, rng)
        row = {
            "seed": record["seed"],
            "form": form,
            "pearson": float(stats.pearsonr(predicted, realised).statistic),
            "spearman": float(stats.spearmanr(predicted, realised).statistic),
        }
        for quintile, indices in enumerate(np.array_split(np.argsort(predicted, kind="stable"), _QUINTILE_COUNT), 1):
            means = {"predicted": predicted[indices].mean(), "realised": realised[indices].mean()}
            yield {**row, "quintile": quintile, **means, "n_facts": len(indices)}
