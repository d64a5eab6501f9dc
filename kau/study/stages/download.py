"""Fetch, copy or generate a data set."""

from pathlib import Path

from kau.graph.datasets import DatasetSource, fetch_dataset


def run_stage(name: str, source: DatasetSource, out: list[Path]) -> None:
    """Write the data set's train, valid and test files, which `out` lists."""
    fetch_dataset(name, source, out[0].parent)
