"""The `kau` command line. Each command imports its dependencies when it runs, so that `--help` is fast."""

import logging
import sys
from typing import Annotated

import typer

import kau
from kau.cli import deletion, foreign, models, study
from kau.cli.options import StrictCommand
from kau.support.errors import KauError
from kau.support.logs import redirect_logs

app = typer.Typer(
    help=kau.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command_module in (models, deletion, foreign, study):
    for command in command_module.app.registered_commands:
        command.cls = StrictCommand
    app.add_typer(command_module.app)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(kau.__version__)
        raise typer.Exit


@app.callback()
def _apply_global_options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log each step and epoch.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Hide progress bars and notices.")] = False,
) -> None:
    if verbose and quiet:
        raise KauError("--verbose and --quiet contradict each other; pass one")
    # Info messages explain delays, so by default they are shown only on a terminal.
    default_level = logging.INFO if sys.stderr.isatty() and not quiet else logging.WARNING
    context.with_resource(redirect_logs(sys.stderr, logging.DEBUG if verbose else default_level))


def main() -> None:
    """Run the command line. `KauError`, `MemoryError` and `OSError` print one message and exit with status 1."""
    try:
        app()
    except KauError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory; raise the process's memory limit, or use a smaller graph or --dim")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
