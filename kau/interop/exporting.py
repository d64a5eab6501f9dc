"""Writing a model in another library's format."""

import filecmp
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kau.engine.factory import ComputeConfig
from kau.graph.index import Triples
from kau.interop.formats.base import Export
from kau.interop.importing import get_format_module
from kau.interop.manifest import MANIFEST_NAME, write_manifest
from kau.model.model import Model
from kau.support.errors import KauError
from kau.support.files import (
    StrPath,
    create_directory,
    get_temporary_path,
    remove_stale_temporaries,
    resolve_path,
    write_atomically,
)
from kau.support.outputs import check_output_paths, check_replacement


def export_model(
    model: Model,
    format_name: str,
    output_path: Path,
    template_path: Path | None,
    triples: Triples,
    inputs: Sequence[StrPath],
    force: bool,
) -> list[Path]:
    """Write `model` in the format `format_name`, and return the paths of the files.

    Args:
        output_path: A directory or, for a format with one main file, that file if the path has a suffix.
        template_path: The source that the model was imported from, whose other contents the export keeps.
        triples: The training triples, for a format that stores them.
        inputs: Files that must not be replaced.
        force: Whether to replace existing files whose content differs.

    Raises:
        KauError: If the format cannot represent the model, or an output file cannot be written or replaced.
    """
    format_module = get_format_module(format_name)
    model.backbone.check_registered()
    if format_module.BACKBONES is not None and model.backbone.name not in format_module.BACKBONES:
        raise KauError(f"the format {format_name} has no {model.backbone.name}; only npy supports every backbone")
    model = format_module.convert_model(replace(model, weights=model.weights.to("cpu"), compute=ComputeConfig()))
    if format_module.MAIN_FILE_NAME and output_path.suffix and not output_path.is_dir():
        directory, file_name = output_path.parent, output_path.name
    else:
        directory, file_name = output_path, format_module.MAIN_FILE_NAME
    if (resolved_directory := resolve_path(directory)).is_file():
        raise KauError(f"{directory} is a file; name a directory")
    staging_target = resolved_directory / "export" if resolved_directory.is_dir() else resolved_directory
    staging_directory = get_temporary_path(staging_target)
    remove_stale_temporaries(staging_target)
    create_directory(staging_directory)
    try:
        format_module.write_model(Export(model, file_name, template_path, triples), staging_directory)
        write_manifest(staging_directory, model, format_name)
        # The manifest is written first, so that an interrupted export leaves no weights without their history.
        files = sorted(staging_directory.rglob("*"), key=lambda file: (file.name != MANIFEST_NAME, file))
        targets = {file: directory / file.relative_to(staging_directory) for file in files if file.is_file()}
        if resolved_directory.is_dir():
            _merge_files(targets, inputs, force)
        else:
            staging_directory.rename(resolved_directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
    return list(targets.values())


def _merge_files(targets: dict[Path, Path], inputs: Sequence[StrPath], force: bool) -> None:
    """Copy each staged file to its target in an existing directory."""
    changed_targets = {
        file: target
        for file, target in targets.items()
        if not (target.is_file() and filecmp.cmp(file, target, shallow=False))
    }
    check_output_paths(changed_targets.values(), inputs)
    for target in changed_targets.values():
        check_replacement(target, force, lambda _: "would be replaced by the export")
    # Old weights must not remain with the new manifest if the export is interrupted. Truncating keeps their mode.
    for target in filter(Path.exists, changed_targets.values()):
        with write_atomically(target):
            pass
    for file, target in changed_targets.items():
        with write_atomically(target) as temporary_path:
            shutil.copyfile(file, temporary_path)
