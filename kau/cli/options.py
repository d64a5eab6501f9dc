"""Options that several commands share."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import kau
from kau.support.errors import KauError

INCOMPLETE_EXIT_STATUS = 3
"""The exit status of a request that was not carried out in full, or of an audit that did not pass."""

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads.  [default: one per core]")]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")]
Columns = Annotated[
    str, typer.Option(help="Head, relation and tail: their order (htr), column names (a,b,c) or positions (1,3,2).")
]
Plugins = Annotated[
    list[str] | None,
    typer.Option("--plugin", help="A .py file or module that defines your own backbone, loss or method."),
]
Out = Annotated[Path, typer.Option(help="The model file to write.")]
Ledger = Annotated[Path | None, typer.Option(help="The record of deletions and updates. Keep it private.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. Repeatable.")]
Force = Annotated[
    bool,
    typer.Option(
        "--force", help="Replace an output of another file type, or one with deletions that the new one lacks."
    ),
]


class StrictCommand(TyperCommand):
    """A command that rejects a repeated single-valued option. Click would silently keep the last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, parameters = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(parameters).items():
            if count > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                raise KauError(f"{parameter.opts[0]} was given {count} times, but takes one value")
        return super().parse_args(ctx, args)


def prepare_process(threads: int | None, plugins: list[str] | None) -> None:
    """Set the thread count, if `threads` is given, and load `plugins`, which are file paths or module names."""
    from kau.support.plugins import load_plugin

    if threads:
        kau.set_threads(threads)
    for plugin in plugins or []:
        load_plugin(plugin)


def parse_settings(settings: list[str] | None) -> dict[str, str]:
    """Parse `--set KEY=VALUE` arguments. Raises `KauError` if one lacks `=` or a key has conflicting values."""
    values: dict[str, str] = {}
    for setting in settings or []:
        key, separator, value = map(str.strip, setting.partition("="))
        if not separator:
            raise KauError(f"--set takes KEY=VALUE, not {setting!r}")
        if values.setdefault(key, value) != value:
            raise KauError(f"--set {key} was given as both {values[key]!r} and {value!r}; keep one")
    return values
