"""Lookup by name of built-in and user-defined classes, such as backbones and methods, and loading of plugins."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from kau.support.errors import KauError, describe_unknown

T = TypeVar("T")


@cache
def list_builtin_modules(package: str) -> dict[str, str]:
    """Return the module name for each file stem in `package`, except `base`, without importing those modules."""
    directory = Path(importlib.import_module(package).__path__[0])
    files = (file for file in sorted(directory.rglob("*.py")) if file.stem not in ("base", "__init__"))
    return {file.stem: ".".join([package, *file.relative_to(directory).with_suffix("").parts]) for file in files}


def register_class(kind: str, cls: Any, package: str, registry: dict[str, Any]) -> None:
    """Add `cls` to `registry` under its `name`, unless it only inherits one.

    Raises `KauError` if a built-in class of `package` has that name. The message calls the class a `kind`.
    """
    if "name" in vars(cls):
        if list_builtin_modules(package).get(cls.name, cls.__module__) != cls.__module__:
            raise KauError(f"kau has a {kind} named {cls.name!r}; give {cls.__name__} another name")
        registry[cls.name] = cls


def find_class(kind: str, name: str, package: str, registry: Mapping[str, T]) -> T:
    """Return the class `name` from `registry`, to which modules add their classes when they are imported.

    Only modules of `package` are imported here, so a name read from a model file cannot run other code.
    Raises `KauError` if no `kind` has that name.
    """
    if name in list_builtin_modules(package):
        importlib.import_module(list_builtin_modules(package)[name])
    if name not in registry:
        raise KauError(describe_unknown(kind, name, {*list_builtin_modules(package), *registry}))
    return registry[name]


def find_plugin_file(plugin: str) -> Path:
    """Return the source file of `plugin`, a `.py` path or a module name. Raises `KauError` if there is none."""
    if plugin.endswith(".py"):
        origin: str | None = plugin
    else:
        try:
            spec = importlib.util.find_spec(plugin)
        except (ImportError, ValueError):
            spec = None
        origin = spec.origin if spec else None
    if origin is None or not Path(origin).is_file():
        raise KauError(f"plugin {plugin!r} is neither a .py file nor an installed module")
    return Path(origin)


def list_plugin_sources(plugin: str) -> list[Path]:
    """Return the source files that `plugin` depends on: its own file, and every file of its top-level package."""
    file = find_plugin_file(plugin)
    spec = None if plugin.endswith(".py") else importlib.util.find_spec(plugin.partition(".")[0])
    directories = (spec and spec.submodule_search_locations) or []
    return sorted({file, *(source for directory in directories for source in Path(directory).rglob("*.py"))})


def load_plugin(plugin: str) -> None:
    """Import `plugin`, a `.py` path or a module name, which registers the classes that it defines."""
    file = find_plugin_file(plugin)
    if not plugin.endswith(".py"):
        importlib.import_module(plugin)
        return
    loaded_file = getattr(sys.modules.get(f"kau_plugin_{file.stem}"), "__file__", None)
    if loaded_file and Path(loaded_file) == file.absolute():
        # A second execution would register new classes, which existing models are not instances of.
        return
    spec = importlib.util.spec_from_file_location(f"kau_plugin_{file.stem}", file)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
