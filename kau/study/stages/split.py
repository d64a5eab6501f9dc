"""Split a data set into the forget, retain and never-trained sets."""

from pathlib import Path

from kau.graph.split import SplitConfig, split_files


def run_stage(settings: SplitConfig, columns: str, train: Path, valid: Path, test: Path, out: Path) -> None:
    """Write the `Split` of three triple files, whose column order is `columns`, to `out`."""
    split_files(train, valid, test, settings, columns).save(out)
