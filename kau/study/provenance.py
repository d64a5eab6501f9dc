"""Provenance records: the job, checksums and software versions behind each result."""

import platform
import subprocess
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kau import __version__
from kau.support.files import compute_sha256, read_json, write_json

_LIBRARIES = ("torch", "numba", "numpy", "scipy", "pandas", "matplotlib")


def get_commit(checkout: Path) -> str | None:
    """Return the commit hash of `checkout`, or None if it has none.

    The suffix `-dirty` marks modified files. `results/` is ignored, because a run rewrites it.
    """
    if not (checkout / ".git").exists():
        return None
    head, diff_summary = (
        subprocess.run(["git", *command], cwd=checkout, capture_output=True, text=True, check=False).stdout.strip()
        for command in (["rev-parse", "--verify", "HEAD"], ["diff", "--stat", "HEAD", "--", ":!results"])
    )
    return f"{head}-dirty" if diff_summary else head or None


def get_versions() -> dict[str, str | None]:
    """Return the versions of kau, Python and the numerical libraries, and kau's commit."""
    library_versions = {name: version(name) for name in _LIBRARIES}
    project_versions = {"kau": __version__, "commit": get_commit(Path(__file__).parents[2])}
    return {**project_versions, "python": platform.python_version(), **library_versions}


def _get_relative_path(root: Path, file: Path) -> str:
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def _get_record_path(root: Path, file: Path) -> Path:
    return root / "provenance" / f"{_get_relative_path(root, file)}.json"


def collect_lineage(root: Path, files: Sequence[Path]) -> dict[str, Any]:
    """Return the record of every job that `files` depend on, keyed by its first output's path relative to `root`."""
    jobs: dict[str, Any] = {}
    for file in files:
        if file.is_relative_to(root) and _get_record_path(root, file).is_file():
            jobs |= read_json(_get_record_path(root, file))
    return jobs


def record_provenance(root: Path, job: Mapping[str, Any], inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    """Store the job and its lineage as `provenance/<output>.json`, for each output."""
    checksums = {
        kind: {_get_relative_path(root, file): compute_sha256(file) for file in files if file.is_file()}
        for kind, files in (("inputs", inputs), ("outputs", outputs))
    }
    jobs = collect_lineage(root, inputs) | {
        _get_relative_path(root, outputs[0]): {**job, **checksums, "versions": get_versions()}
    }
    for output in outputs:
        write_json(_get_record_path(root, output), jobs)
