"""Measure the quantities of one model that the audit verdict needs."""

from pathlib import Path

from kau.auditing.dataset import AuditDataset
from kau.auditing.examination import examine_model
from kau.auditing.suites import get_workflow_suite
from kau.engine.factory import ComputeConfig
from kau.graph.split import Split
from kau.model.model import Model
from kau.support.arrays import write_arrays

_FORMAT_VERSION = 1
"""The version of the examination file that this stage writes."""


def run_stage(
    kind: str, seed: int, compute: ComputeConfig, split: Path, original: Path, release: Path, out: Path
) -> None:
    """Write the `Examination` of `release` under the update suite `kind` (`grid` or `outside`) to `out`."""
    models = Model.load(release, compute), Model.load(original, compute)
    examination = examine_model(*models, AuditDataset.from_split(Split.load(split)), get_workflow_suite(kind), seed)
    write_arrays(out, "examination", _FORMAT_VERSION, examination._asdict(), {})
