"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class KauError(Exception):
    """An error in the input or the configuration. Commands print its message without a traceback."""


class DamagedFileError(KauError):
    """A file that kau should have written is truncated or corrupt."""


def describe_unknown(kind: str, name: object, known_names: Iterable[str]) -> str:
    """Return an error message for an unknown `name` of a `kind`, with the closest match or all `known_names`."""
    names = sorted(known_names)
    close_matches = get_close_matches(str(name).lower(), names, n=1)
    hint = f"did you mean {close_matches[0]!r}?" if close_matches else f"choose from {', '.join(names)}"
    return f"unknown {kind} {name!r}; {hint}"
