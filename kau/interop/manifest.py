"""`kau.json`, which stores the settings and the history that another library's files cannot."""

from pathlib import Path
from typing import Any, NamedTuple

from kau.model.history import History
from kau.model.model import Model
from kau.support.errors import KauError
from kau.support.files import compute_sha256, read_json, write_json

MANIFEST_NAME = "kau.json"


class Manifest(NamedTuple):
    """The parsed content of an export's `kau.json`."""

    format: str
    backbone: str
    settings: dict[str, Any]
    history: History
    checksums: dict[str, str] | None
    """SHA-256 by relative path. None in a manifest that was written for a model of format 1."""

    def matches_file(self, weights_file: Path) -> bool:
        """Return whether `weights_file` has the checksum of an exported file, or True if there are no checksums."""
        return self.checksums is None or compute_sha256(weights_file) in self.checksums.values()


def write_manifest(directory: Path, model: Model, format_name: str) -> None:
    """Write the manifest of the files in `directory`."""
    files = sorted(file for file in directory.rglob("*") if file.is_file())
    document = {
        "format": format_name,
        "backbone": model.backbone.name,
        "settings": model.backbone.model_dump() | model.recipe.model_dump(),
        "checksums": {file.relative_to(directory).as_posix(): compute_sha256(file) for file in files},
    }
    write_json(directory / MANIFEST_NAME, document | model.history.model_dump())


def read_manifest(directory: Path) -> Manifest | None:
    """Return the manifest in `directory`, or None if there is none. Raises `KauError` if it is damaged."""
    if not (path := directory / MANIFEST_NAME).is_file():
        return None
    try:
        document = read_json(path)
        history = History.parse({key: document[key] for key in History.model_fields if key in document})
        return Manifest(
            document["format"], document["backbone"], document["settings"], history, document.get("checksums")
        )
    except (KauError, ValueError, KeyError, TypeError):
        raise KauError(f"{path} is damaged; restore it, or remove it and state the settings with --set") from None
