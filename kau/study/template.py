"""Copying the workflow's files to a directory, for `kau init`."""

from pathlib import Path
from stat import S_IWUSR

from kau.support.errors import KauError
from kau.support.files import StrPath, write_atomically

_WORKFLOW_PATHS = ("Snakefile", "workflow", "config", "envs")
_PACKAGE_DIRECTORY = Path(__file__).parents[1]


def write_workflow(output_directory: StrPath) -> list[Path]:
    """Copy the workflow to `output_directory` and return the paths written.

    Raises:
        KauError: A target exists with different content. Nothing is written in that case.
    """
    # A wheel has the workflow inside the package, and a checkout has it next to the package.
    source_directory = (
        _PACKAGE_DIRECTORY / "_workflow" if (_PACKAGE_DIRECTORY / "_workflow").is_dir() else _PACKAGE_DIRECTORY.parent
    )
    files = [
        file
        for part in _WORKFLOW_PATHS
        for file in (source_directory / part, *(source_directory / part).rglob("*"))
        if file.is_file()
    ]
    targets = {
        file: Path(output_directory, file.relative_to(source_directory))
        for file in files
        if "__pycache__" not in file.parts
    }
    for file, target in targets.items():
        if target.exists() and (target.is_dir() or target.read_bytes() != file.read_bytes()):
            raise KauError(f"{target} exists and would be replaced; specify an empty directory")
    for file, target in targets.items():
        with write_atomically(target) as temporary_file:
            temporary_file.write_bytes(file.read_bytes())
            temporary_file.chmod(file.stat().st_mode | S_IWUSR)
    return list(targets.values())
