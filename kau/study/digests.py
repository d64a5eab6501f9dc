"""Digests of the source that a stage depends on, so that an edit reruns only the jobs that it affects."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from kau.support.files import compute_sha256

_ROOT = Path(__file__).parents[2]
_DIGEST_LENGTH = 16
"""Hexadecimal digits of the SHA-256 hash that a source digest keeps."""


def find_module_file(module: str) -> Path | None:
    """Return the file of one of this project's modules or packages, or None for any other name."""
    path = _ROOT.joinpath(*module.split("."))
    candidates = (path.with_suffix(".py"), path / "__init__.py") if module.partition(".")[0] == "kau" else ()
    return next(filter(Path.is_file, candidates), None)


def _is_ignored(value: Any) -> bool:
    """Return whether `value` is a docstring or an empty field. The empty fields differ between Python versions."""
    if isinstance(value, ast.Expr):
        return isinstance(value.value, ast.Constant)
    return value is None or (isinstance(value, list) and all(map(_is_ignored, value)))


def _serialize_node(node: Any) -> str:
    """Serialize a syntax tree. Unlike that of `ast.dump`, the result is the same in every Python version."""
    if isinstance(node, list):
        return f"[{','.join(_serialize_node(item) for item in node if item is None or not _is_ignored(item))}]"
    if isinstance(node, ast.JoinedStr):
        parts = [part for part in node.values if not (isinstance(part, ast.Constant) and part.value == "")]
        return f"JoinedStr({_serialize_node(parts)})"
    if not isinstance(node, ast.AST):
        return ascii(node)
    # A new Python version can add a flag that is off by default, such as an import's `is_lazy`.
    fields = (
        f"{name}={_serialize_node(value)}"
        for name, value in sorted(ast.iter_fields(node))
        if not _is_ignored(value) and (value != 0 or isinstance(node, ast.Constant))
    )
    return f"{type(node).__name__}({','.join(fields)})"


@cache
def _parse_file(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes(), file)


@cache
def _hash_file(file: Path) -> str:
    if file.suffix != ".py":
        return compute_sha256(file)
    return hashlib.sha256(_serialize_node(_parse_file(file)).encode()).hexdigest()


@cache
def _list_imports(file: Path) -> list[tuple[str, str, str]]:
    """Return the local name, the module and the member of each import. The member is empty for a whole module."""
    package = file.parent.relative_to(_ROOT).parts if file.is_relative_to(_ROOT / "kau") else ()
    imports = []
    nodes = list(ast.walk(_parse_file(file)))
    for node in nodes:
        if isinstance(node, ast.Import):
            imports += [(alias.asname or alias.name, alias.name, "") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join([*parents, *filter(None, [node.module])])
            imports += [(alias.asname or alias.name, module, alias.name) for alias in node.names]
    modules = {name: module for name, module, member in imports if not member}
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in modules:
            imports.append(("", modules[node.value.id], node.attr))
    return imports


def _resolve_import(module: str, member: str) -> Iterator[Path]:
    """Yield the files that define `member` of `module`. Of a package's re-exports, only that member's is followed."""
    if (file := find_module_file(module)) is None:
        return
    if member and (submodule := find_module_file(f"{module}.{member}")):
        yield submodule
        return
    yield file
    if file.name == "__init__.py":
        for name, source_module, source_member in _list_imports(file):
            if member in (name, "*") and source_module != module:
                yield from _resolve_import(source_module, source_member)


def _collect_files(initial_files: Iterable[Path]) -> set[Path]:
    """Return `initial_files` and the project files that they import, transitively."""
    files: set[Path] = set()
    pending = list(initial_files)
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            if file.suffix == ".py" and not (file.name == "__init__.py" and file.is_relative_to(_ROOT / "kau")):
                pending += [
                    path for _, module, member in _list_imports(file) for path in _resolve_import(module, member)
                ]
    return files


@cache
def compute_source_digest(modules: tuple[str, ...], other_files: tuple[Path, ...] = ()) -> str:
    """Return a digest of this project's `modules`, of `other_files`, and of the project's modules that they import.

    Comments, docstrings and layout do not change it.
    """
    files = _collect_files([*filter(None, map(find_module_file, modules)), *other_files])
    return hashlib.sha256("".join(sorted(map(_hash_file, files))).encode()).hexdigest()[:_DIGEST_LENGTH]
