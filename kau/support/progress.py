"""Progress bars, on standard error if it is a terminal."""

import logging
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")
_CONSOLE = Console(stderr=True)


def track_progress(items: Sequence[T], description: str) -> Iterable[T]:
    """Show a bar while `items` are consumed, unless the `kau` logger is set to be quiet or verbose."""
    is_shown = _CONSOLE.is_terminal and logging.getLogger("kau").level in (logging.NOTSET, logging.INFO)
    return track(items, description, console=_CONSOLE, transient=True) if is_shown else items
