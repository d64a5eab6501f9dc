"""Conversion of an arm's ranks to the rows of the measurement files."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kau.auditing.metrics import Values, compute_depth, compute_exrec, compute_leak, compute_rer
from kau.auditing.selection import compute_report_curves, select_peak_epoch
from kau.graph.ranks import Ranks, compute_mrr, compute_reciprocal_ranks
from kau.study.analysis.audits import Audit

Row = dict[str, Any]


def _compute_mean_reciprocal_ranks(ranks: Ranks) -> Values:
    return np.asarray(compute_reciprocal_ranks(ranks).mean(axis=-1))


def _compute_recovery(audit: Audit) -> dict[str, Values]:
    """Return the recovery metrics on the probe's report half, each of shape (seeds, epochs)."""
    release, oracle = compute_report_curves(audit.curves), compute_report_curves(audit.oracle_grid[audit.update])
    original = compute_mrr(audit.original[: audit.curves.shape[-2] // 2])
    return {
        "forget_mrr": release,
        "oracle_mrr": np.broadcast_to(oracle, release.shape),
        "exrec": compute_exrec(release, oracle),
        "leak": compute_leak(release, oracle),
        "rer": compute_rer(release, oracle, original),
    }


def list_seed_rows(audit: Audit) -> Iterator[Row]:
    """Yield the rows of `seeds.csv`: each release's metrics at the selected updates and epochs."""
    recovery = _compute_recovery(audit)
    original_mrr = compute_mrr(audit.original)
    oracle_mrr = _compute_mean_reciprocal_ranks(audit.oracles[0])
    for seed_index, release_mrr in enumerate(_compute_mean_reciprocal_ranks(audit.releases)):
        yield {
            "forget_mrr": release_mrr[0],
            "retain_mrr": compute_mrr(audit.retain[seed_index]),
            "oracle_retain_mrr": compute_mrr(audit.oracle_retain),
            "test_mrr": compute_mrr(audit.test[seed_index]),
            "depth": float(compute_depth(original_mrr, release_mrr[0], oracle_mrr[0])),
            **{name: recovery[name][seed_index, audit.epoch] for name in ("exrec", "leak", "rer")},
            "exrec_full": compute_exrec(release_mrr, oracle_mrr)[1],
            "leak_full": compute_leak(release_mrr, oracle_mrr)[1],
            "rer_full": compute_rer(release_mrr, oracle_mrr, original_mrr)[1],
            "update": audit.grid.updates[audit.update].name,
            "epoch": audit.epoch,
            "update_full": audit.grid.updates[audit.full_update].name,
            "epoch_full": audit.full_epoch,
            "n_forget": audit.n_forget,
            "n_report": audit.curves.shape[-2] // 2,
            "n_full": len(audit.original),
            "n_retain": audit.retain.shape[1],
            "n_test": audit.test.shape[1],
        }


def list_curve_rows(audit: Audit, seeds: list[int]) -> Iterator[Row]:
    """Yield the rows of `curves.csv`: the recovery metrics under the selected update, per seed and epoch."""
    recovery = _compute_recovery(audit)
    for seed_index, epoch in np.ndindex(recovery["leak"].shape):
        yield {
            "seed": seeds[seed_index],
            "epoch": epoch,
            **{name: values[seed_index, epoch] for name, values in recovery.items()},
        }


def list_update_rows(audit: Audit) -> Iterator[Row]:
    """Yield the rows of `updates.csv`: each update's Leak at its peak epoch."""
    for update_index, update in enumerate(audit.grid.updates):
        releases, oracle = audit.release_grids[:, update_index], audit.oracle_grid[update_index]
        epoch = select_peak_epoch(releases, oracle)
        peak_leak = compute_leak(compute_report_curves(releases), compute_report_curves(oracle))[:, epoch].mean()
        counts = {"n_seeds": len(releases), "n_report": oracle.shape[-2] // 2}
        yield {"update": update.name, **update._asdict(), "epoch": epoch, "leak": peak_leak, **counts}


def list_selection_rows(audit: Audit) -> Iterator[Row]:
    """Yield the selection triples' MRR in every cell of the grid, averaged over the seeds that ran the whole grid."""
    releases = audit.release_selection.mean(axis=0)
    epochs = [0, *audit.grid.evaluation_epochs]
    for update, release, oracle in zip(audit.grid.updates, releases, audit.oracle_selection, strict=True):
        curves = {"epoch": epochs, "forget_mrr": release, "oracle_mrr": oracle, "leak": compute_leak(release, oracle)}
        for values in zip(*curves.values(), strict=True):
            cell = dict(zip(curves, values, strict=True))
            yield {"update": update.name, **update._asdict(), **cell, "n_selection": audit.n_selection}


def list_oracle_rows(audit: Audit, seeds: list[int]) -> Iterator[Row]:
    """Yield the rows of `oracles.csv`: each release's `leak_full` against each oracle, numbered from 1."""
    for oracle_number, oracle in enumerate(_compute_mean_reciprocal_ranks(audit.oracles), 1):
        for seed, leak in zip(
            seeds, compute_leak(_compute_mean_reciprocal_ranks(audit.releases), oracle)[:, 1], strict=True
        ):
            mrr_increase = oracle[1] - oracle[0]
            yield {
                "oracle": oracle_number,
                "seed": seed,
                "oracle_rise": mrr_increase,
                "leak_full": leak,
                "n_full": len(audit.original),
            }


def compute_leak_by_triple(audit: Audit) -> Values:
    """Return the Leak of each triple of `Split.forget_full`, averaged over seeds. Its mean is `leak_full`."""
    release, oracle = compute_reciprocal_ranks(audit.releases).mean(axis=0), compute_reciprocal_ranks(audit.oracles[0])
    return compute_leak(release.T, oracle.T)[:, 1]
