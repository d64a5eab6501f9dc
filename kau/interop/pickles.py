"""Reading and writing `torch.save` files without running or importing the classes and functions that they name."""

import _compat_pickle
import collections
import copyreg
import pickle
import re
import types
import zipfile
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from kau.support.errors import KauError

_STORAGE_DTYPES = {
    "Float": torch.float32,
    "Double": torch.float64,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Bool": torch.bool,
    "Byte": torch.uint8,
}
_CHECKPOINT_KEYS = ("model_state_dict", "state_dict", "model_state", "model")
_WRAPPER_PREFIX = re.compile(r"^((module|model|_orig_mod)\.)+")
"""Added by `DataParallel`, Lightning and `torch.compile`."""
_PICKLE_PROTOCOL = 4
"""The first protocol that resolves dotted names such as `Module.load_state_dict`."""


class InertObject:
    """A placeholder for the result of a pickled class or function. It only records its arguments and its state."""

    origin: ClassVar[tuple[str, str]] = "", ""
    """The module and the name of the class or function that this class replaces."""
    factory: Any = None
    """The callable that creates the object, or None if it is created without calling its class."""
    arguments: tuple[Any, ...] = ()
    state: Any = None
    state_setter: Any = None
    """The callable that applies `state` on unpickling, or None for the default."""

    def __new__(cls, *arguments: Any) -> "InertObject":
        instance = super().__new__(cls)
        instance.arguments = arguments
        return instance

    def __init__(self, *arguments: Any) -> None:
        self.factory = type(self)

    def __call__(self, *arguments: Any) -> "InertObject":
        instance = InertObject(*arguments)
        instance.factory = self
        return instance

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        if self.factory is None:
            return copyreg.__newobj__, (type(self), *self.arguments), self.state  # type: ignore[attr-defined]
        return self.factory, self.arguments, self.state, None, None, self.state_setter


def create_placeholder(module: str, name: str) -> Any:
    """Return an `InertObject` subclass that is pickled as the class or function `module.name`."""
    return type(name, (InertObject,), {"origin": (module, name)})


def get_class_name(value: Any) -> str:
    """Return the name of the class or function that the placeholder `value` replaces, or "" for other objects."""
    return value.origin[1] if isinstance(value, InertObject | type) else ""  # type: ignore[union-attr]


def create_partial(function: Any, **keywords: Any) -> InertObject:
    """Return a placeholder that is pickled as `functools.partial(function, **keywords)`."""
    instance: InertObject = create_placeholder("functools", "partial")(function)
    instance.state = function, (), keywords, None
    return instance


class LoadedPickle(NamedTuple):
    """The content of a `torch.save` file."""

    root: Any
    tensors: list[Tensor]
    """Every tensor in the file, in order."""


class _InertUnpickler(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        (pickle_name,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        super().__init__(archive.open(pickle_name))
        self._archive = archive
        self._storage_directory = pickle_name.removesuffix(".pkl")
        self.tensors: list[Tensor] = []

    def find_class(self, module: str, name: str) -> Any:
        # Protocol 2, the default of `torch.save`, has Python 2's names, which a later protocol does not translate.
        module, name = _compat_pickle.NAME_MAPPING.get((module, name), (module, name))
        module = _compat_pickle.IMPORT_MAPPING.get(module, module)
        allowed_globals = {
            ("collections", "OrderedDict"): collections.OrderedDict,
            ("torch._utils", "_rebuild_tensor_v2"): self._rebuild_tensor,
            ("torch._utils", "_rebuild_parameter"): self._rebuild_parameter,
        }
        return allowed_globals.get((module, name)) or create_placeholder(module, name)

    def persistent_load(self, key: Any) -> Tensor:
        dtype = _STORAGE_DTYPES[get_class_name(key[1]).removesuffix("Storage")]
        content = bytearray(self._archive.read(f"{self._storage_directory}/{key[2]}"))
        return torch.frombuffer(content, dtype=dtype) if content else torch.empty(0, dtype=dtype)

    def _rebuild_tensor(self, storage: Tensor, offset: int, size: Any, stride: Any, *_: Any) -> Tensor:
        self.tensors.append(storage.as_strided(size, stride, offset))
        return self.tensors[-1]

    def _rebuild_parameter(self, tensor: Tensor, requires_grad: bool, *_: Any) -> Tensor:
        self.tensors[-1] = torch.nn.Parameter(tensor, requires_grad)
        return self.tensors[-1]


def load_pickle(path: Path) -> LoadedPickle:
    """Load a `torch.save` file, with placeholders for its objects. Raises `KauError` if it is missing or invalid."""
    if not path.is_file():
        raise KauError(f"{path}: no such file")
    try:
        if not zipfile.is_zipfile(path):
            # Before version 1.6 torch did not write zip archives.
            return LoadedPickle(torch.load(path, map_location="cpu", weights_only=True), [])
        with zipfile.ZipFile(path) as archive:
            unpickler = _InertUnpickler(archive)
            return LoadedPickle(unpickler.load(), unpickler.tensors)
    except Exception:  # A damaged pickle can raise anything.
        raise KauError(f"{path} is not a file from torch.save, or it is truncated or damaged") from None


def unwrap_checkpoint(root: Any) -> Any:
    """Return the model or `state_dict` in a training checkpoint, without a wrapper's prefix on its names."""
    if isinstance(root, dict):
        root = next((root[key] for key in _CHECKPOINT_KEYS if key in root), root)
    if not isinstance(root, dict):
        return root
    return {_WRAPPER_PREFIX.sub("", str(name)): value for name, value in root.items()}


def get_named_tensors(module: Any, prefix: str = "") -> dict[str, Tensor]:
    """Return the tensors by name of a pickled module's parameters, or of a pickled `state_dict`."""
    if isinstance(module, dict):
        return {name: value for name, value in module.items() if isinstance(value, Tensor)}
    state = module.state if isinstance(module, InertObject) and isinstance(module.state, dict) else {}
    tensors = {prefix + name: value for name, value in get_named_tensors(state.get("_parameters", {})).items()}
    for name, child in state.get("_modules", {}).items():
        tensors |= get_named_tensors(child, f"{prefix}{name}.")
    return tensors


class _PlaceholderPickler(pickle._Pickler):
    def save_global(self, obj: Any, name: str | None = None) -> None:
        if not (isinstance(obj, type) and issubclass(obj, InertObject)):
            super().save_global(obj, name)  # type: ignore[misc]
            return
        self.write(pickle.GLOBAL + "".join(f"{part}\n" for part in obj.origin).encode())  # type: ignore[attr-defined]


def save_pickle(root: Any, path: Path) -> None:
    """Write `root` with `torch.save`, pickling each placeholder under the name that it replaces."""
    pickle_module = types.ModuleType("pickle")
    pickle_module.Pickler = _PlaceholderPickler  # type: ignore[attr-defined]
    torch.save(root, path, pickle_module=pickle_module, pickle_protocol=_PICKLE_PROTOCOL)
