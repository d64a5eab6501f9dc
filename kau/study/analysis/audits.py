"""Every rank that was measured for one arm."""

from dataclasses import dataclass, fields
from typing import Any, Self

from kau.auditing.grid import Grid
from kau.auditing.metrics import Values
from kau.graph.ranks import Ranks
from kau.support.arrays import read_arrays, write_arrays
from kau.support.files import StrPath

_FORMAT_VERSION = 1
"""The version of the audit file that is written, and the newest that is read."""


@dataclass(frozen=True)
class Audit:
    """The ranks of an arm's releases and of its oracles, with the selected updates and epochs."""

    grid: Grid
    update: int
    """The index in the grid of the update that the probe's selection half chose."""
    epoch: int
    full_update: int
    """The same for `leak_full`, chosen on `n_selection` development triples."""
    full_epoch: int
    n_selection: int
    n_forget: int
    release_grids: Ranks
    """The probe, by seed, update and epoch, for the seeds that ran the whole grid."""
    oracle_grid: Ranks
    """The probe, by update and epoch."""
    release_selection: Values
    """The selection triples' MRR, by seed, update and evaluation epoch."""
    oracle_selection: Values
    curves: Ranks
    """The probe under the chosen update, by seed and epoch."""
    original: Ranks
    """The original's ranks on `Split.forget_full`, the triples that `releases` and `oracles` also rank."""
    releases: Ranks
    """By seed, then at release and at `full_epoch`."""
    oracles: Ranks
    """By oracle, the reference first, then at release and at `full_epoch`."""
    retain: Ranks
    """Ranks on `Split.retain_report` by seed, before any update. `test` has the same layout."""
    oracle_retain: Ranks
    test: Ranks

    def save(self, path: StrPath) -> None:
        """Write a safetensors file, with the integer fields and the grid in its header."""
        header: dict[str, Any] = {name: value for name, value in vars(self).items() if isinstance(value, int)}
        header |= {"grid": self.grid.model_dump(mode="json")}
        arrays = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in header}
        write_arrays(path, "audit", _FORMAT_VERSION, arrays, header)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that `save` wrote. Raise `KauError` if it is missing or corrupt."""
        arrays, header = read_arrays(path, "audit", _FORMAT_VERSION)
        header["grid"] = Grid.parse(header["grid"])
        return cls(**header, **arrays)  # type: ignore[arg-type]
