"""Collect the files needed to redraw a run and to trace its provenance."""

import shutil
from pathlib import Path
from typing import Any

import yaml

from kau.study.provenance import collect_lineage, get_versions
from kau.support.files import write_json, write_text


def run_stage(config: dict[str, Any], files: list[Path], out: Path) -> None:
    """Copy the measurements, tables and figures in `files` to `out`, preserving their relative paths.

    The config, the software versions and the provenance records are written next to them.
    """
    results_directory = Path(config["results"])
    for file in files:
        destination = out / file.relative_to(results_directory)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, destination)
    write_text(out / "config.yaml", yaml.safe_dump(config))
    write_json(out / "versions.json", get_versions())
    write_json(out / "provenance.json", collect_lineage(results_directory, files))
