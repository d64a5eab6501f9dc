"""Protection of a model file against replacement by a model that lacks its deletions."""

from pathlib import Path

from kau.deletion.ledger import Ledger
from kau.model.file import read_model
from kau.model.history import History
from kau.support.errors import KauError
from kau.support.files import StrPath
from kau.support.outputs import check_replacement


def check_model_replacement(
    output: StrPath | None, force: bool, history: History, ledger: Ledger | None = None
) -> None:
    """Raise `KauError` if `output` is a file of another kind, or a release with deletions that `history` lacks."""
    check_replacement(output, force, lambda path: _find_model_conflict(path, history, ledger))


def _find_model_conflict(path: Path, history: History, ledger: Ledger | None) -> str | None:
    try:
        existing_history = read_model(path).history
    except KauError:
        return "is not a model that this kau can read"
    repeat_ids = {entry.id for entry in ledger.entries if entry.repeat} if ledger else set()
    lost_ids = set(existing_history.requests) - repeat_ids - set(history.requests)
    if history.unfinished_request:
        lost_ids = lost_ids if existing_history.unfinished_request else set(existing_history.requests)
    elif existing_history.training_hash and existing_history.training_hash == history.training_hash:
        # The same deletions under other ids, as when a command without a ledger is repeated.
        return None
    return f"has {len(lost_ids)} deletion request(s) that the new model would lack" if lost_ids else None
