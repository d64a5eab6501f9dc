"""Scheduler resources of a job. They scale with the graph's size, and double at each retry."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from kau.graph.datasets import DatasetSize, DatasetSource
from kau.model.recipe import DEFAULT_DIM
from kau.study.config import Config
from kau.support.limits import check_memory
from kau.support.memory_estimate import LIBRARY_BYTES, Workload, estimate_memory_bytes

_DEFAULT_SIZE = DatasetSize(entities=100_000, triples=1_000_000)
"""Assumed for a data set whose size is neither configured nor readable."""
_TRIPLES_PER_THREAD = 400_000
"""By default a job gets one thread per this many triples."""
_MAX_THREADS = 8
"""Upper limit of the default thread count on the first attempt."""
_MEMORY_SAFETY_FACTOR = 1.3
"""Multiplies the memory estimate in a scheduler request."""

_CORE_MINUTES = {
    "split": 0.5,
    "train": 6,
    "tune": 45,
    "unlearn": 6,
    "grid": 40,
    "select": 12,
    "inspect": 20,
    "examine": 6,
}
"""Core-minutes per stage for RotatE on FB15k-237, with a margin for a slow node."""
_RANKING_STAGES = ("tune", "unlearn", "grid", "select", "inspect", "examine")
"""Stages that rank triples, so that their run time also grows with the entity count."""
_REFERENCE_SIZE = DatasetSize(entities=14_541, triples=272_115)
"""The size of FB15k-237, to which `_CORE_MINUTES` applies."""
_BASE_RUNTIME_MINUTES = 10
"""Added to every job's estimated run time."""
_TRIPLES_PER_ENTITY = 5
"""Assumed when the entity count is estimated from a training file's line count."""
_READ_CHUNK_BYTES = 1 << 24
"""Buffer size for counting lines."""
_BYTES_PER_MEGABYTE = 1e6


@cache
def _count_lines(file: Path) -> int:
    with file.open("rb") as stream:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: stream.read(_READ_CHUNK_BYTES), b""))


def estimate_dataset_size(source: DatasetSource) -> DatasetSize:
    """Return the configured size, else an estimate from the line count of `train.txt`, else a default."""
    if declared_size := source.size or source.generate:
        return DatasetSize(entities=declared_size.entities, triples=declared_size.triples)
    if source.folder and (file := Path(source.folder, "train.txt")).is_file():
        return DatasetSize(entities=1 + _count_lines(file) // _TRIPLES_PER_ENTITY, triples=1 + _count_lines(file))
    return _DEFAULT_SIZE


class ResourceEstimator:
    """Estimates the threads, memory and run time of the workflow's jobs. `attempt` counts from 1."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def _get_dataset_size(self, dataset: str) -> DatasetSize:
        return (
            estimate_dataset_size(self._config.sources[dataset]) if dataset in self._config.sources else _DEFAULT_SIZE
        )

    def _get_embedding_width(self, backbone: str) -> int:
        """Return the floats per entity.

        Planning cannot import backbones, so a custom backbone is assumed to have two components, as RotatE has.
        """
        entry = self._config.models.get(backbone)
        component_count = 1 if entry and (entry.backbone or backbone) in ("transe", "transh") else 2
        return component_count * int(entry.options.get("dim", DEFAULT_DIM) if entry else DEFAULT_DIM)

    def _estimate_bytes(self, workload: Workload, dataset: str, backbone: str) -> float:
        size = self._get_dataset_size(dataset)
        return estimate_memory_bytes(workload, size.entities, self._get_embedding_width(backbone), size.triples)

    def get_threads(self, wildcards: Any, attempt: int) -> int:
        """Return the configured thread count, or a default for the data set's size, multiplied by `attempt`."""
        default_threads = min(
            _MAX_THREADS, math.ceil(self._get_dataset_size(wildcards.dataset).triples / _TRIPLES_PER_THREAD)
        )
        return (self._config.threads or default_threads) * attempt

    def get_resources(self, stage: str) -> dict[str, int | Callable[..., int]]:
        """Return the Snakemake resources of `stage`: `mem_mb`, `runtime` in minutes, and `gpu`."""

        def estimate_memory_mb(wildcards: Any, attempt: int) -> int:
            workload: Workload = "training" if stage == "train" else "unlearning"
            estimated_bytes = self._estimate_bytes(
                workload, wildcards.dataset, getattr(wildcards, "backbone", "transe")
            )
            # Compiling kernels needs as much memory again as the loaded libraries.
            return math.ceil((2 * LIBRARY_BYTES + _MEMORY_SAFETY_FACTOR * estimated_bytes) / _BYTES_PER_MEGABYTE) << (
                attempt - 1
            )

        def estimate_runtime_minutes(wildcards: Any, attempt: int) -> int:
            size = self._get_dataset_size(wildcards.dataset)
            scale = (
                size.triples
                / _REFERENCE_SIZE.triples
                * self._get_embedding_width(getattr(wildcards, "backbone", ""))
                / (2 * DEFAULT_DIM)
            )
            scale *= max(1, size.entities / _REFERENCE_SIZE.entities / 2) if stage in _RANKING_STAGES else 1
            return math.ceil(_BASE_RUNTIME_MINUTES + _CORE_MINUTES[stage] * scale) << (attempt - 1)

        return {
            "mem_mb": estimate_memory_mb,
            "runtime": estimate_runtime_minutes,
            "gpu": int(self._config.device != "cpu" and stage != "split"),
        }

    def check_local_memory(self) -> None:
        """Raise `KauError` if the largest job's estimated memory exceeds what this machine has."""
        for dataset in self._config.datasets:
            for backbone in self._config.backbones:
                check_memory(
                    LIBRARY_BYTES + self._estimate_bytes("unlearning", dataset, backbone),
                    f"unlearning {backbone} on {dataset}",
                )
