"""The audit of one release. The workflow runs `examine_model` as one job per model, and then the same checks."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kau.auditing.checks import Check, decide_verdict, run_checks, run_weak_checks
from kau.auditing.dataset import AuditDataset
from kau.auditing.examination import LARGE_SAMPLE, SMALL_SAMPLE, Examination, SampleSizes, examine_model
from kau.auditing.suites import UpdateScenario
from kau.model.model import Model

_LOGGER = logging.getLogger(__name__)


class AuditResult(NamedTuple):
    """The examinations and checks of an audit, at the final `sample_sizes`."""

    release: Examination
    original: Examination
    oracles: list[Examination]
    checks: dict[str, Check]
    sample_sizes: SampleSizes


def run_audit(
    release: Model,
    original: Model,
    oracles: Sequence[Model],
    dataset: AuditDataset,
    suite: Sequence[UpdateScenario],
    max_leak: float,
    seed: int,
) -> AuditResult:
    """Examine the models on a small sample, and again on a large one if that could resolve an inconclusive check.

    All models must have the same ids. Without `oracles`, the weak checks against `original` are run. `max_leak` is a
    percentage of the oracles' drop in forget MRR.
    """
    for sizes in (SMALL_SAMPLE, LARGE_SAMPLE):
        _LOGGER.debug("Examining %d models on up to %d forgotten triples.", 2 + len(oracles), sizes.forgotten)
        actual, baseline, *references = (
            examine_model(model, original, dataset, suite, seed, sizes) for model in (release, original, *oracles)
        )
        checks = run_checks(actual, baseline, references, max_leak) if references else run_weak_checks(actual, baseline)
        if not _is_larger_sample_needed(checks, dataset, sizes):
            break
    return AuditResult(actual, baseline, references, checks, sizes)


def _is_larger_sample_needed(checks: Mapping[str, Check], dataset: AuditDataset, sizes: SampleSizes) -> bool:
    """Return whether no check has failed, and an inconclusive one has triples that the sample excluded."""
    is_forget_truncated = len(dataset.reported) > sizes.forgotten
    is_truncated = {
        "auc": len(dataset.never_trained) > sizes.others or is_forget_truncated,
        "learning": len(dataset.never_trained) > sizes.others,
        "test": len(dataset.test) > sizes.others,
        "neighbours": len(dataset.retain) > sizes.others,
    }
    return decide_verdict(checks) != "failed" and any(
        check.status == "inconclusive" and is_truncated.get(name, is_forget_truncated) for name, check in checks.items()
    )
