"""The record of deletions and updates. It names deleted triples, so it is never stored in a model."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import model_validator

from kau.graph.vocabulary import LabelledTriple
from kau.support.config import BaseConfig
from kau.support.errors import DamagedFileError, KauError
from kau.support.files import FileContent, StrPath, create_directory, resolve_path, write_files

_LOGGER = logging.getLogger(__name__)

FILE_KIND = "kau ledger"
FORMAT_VERSION = 2
"""Version of the file format that is written. Version 1 has no checksums."""
_SECTIONS = "entries", "updates"
_READ_WRITE_MODE = 0o666
"""The permission bits that the lock file inherits from the ledger."""
_OWNER_MODE = 0o600
"""The permission bits that the lock file always has."""


def get_timestamp() -> str:
    """Return the current UTC time in ISO 8601 format, to the second."""
    return datetime.now(UTC).isoformat(timespec="seconds")


class Targets(BaseConfig):
    """Triples, entities and relations to delete."""

    facts: list[LabelledTriple] = []
    entities: list[str] = []
    relations: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.facts or self.entities or self.relations)


class DeletionEntry(Targets):
    """One run of `forget`. The inherited fields list what it deleted."""

    id: str
    time: str
    method: str
    before: list[float]
    """Each triple's mean reciprocal rank before the deletion."""
    after: list[float]
    """Each triple's mean reciprocal rank after the deletion, or 0 if one of its entities was erased."""
    blocked: Targets = Targets()
    """Requested targets that were not in the model. Later updates must not add them."""
    repeat: bool = False
    """Whether the run only applied earlier entries, so that other copies of the model do not need it."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if not len(self.facts) == len(self.before) == len(self.after):
            raise ValueError(f"request {self.id} lists {len(self.facts)} triples but {len(self.before)} ranks")
        return self


class UpdateEntry(BaseConfig):
    """One run of `update`."""

    id: str
    time: str
    facts: list[LabelledTriple]
    """The triples that it added to the training set."""


class Blocklist(NamedTuple):
    """Triples, entities and relations that are excluded from training."""

    triples: set[LabelledTriple]
    entities: set[str]
    relations: set[str]

    @classmethod
    def from_targets(cls, target_groups: Iterable[Targets]) -> "Blocklist":
        """Return the union of `target_groups`."""
        blocklist = cls(set(), set(), set())
        for targets in target_groups:
            blocklist.triples.update(targets.facts)
            blocklist.entities.update(targets.entities)
            blocklist.relations.update(targets.relations)
        return blocklist

    @classmethod
    def from_entries(cls, entries: Iterable[DeletionEntry]) -> "Blocklist":
        """Return the union of the deleted and the blocked targets of `entries`."""
        return cls.from_targets(targets for entry in entries for targets in (entry, entry.blocked))

    def blocks(self, triple: LabelledTriple) -> bool:
        """Return whether `triple`, one of its entities or its relation is listed."""
        head, relation, tail = triple
        return triple in self.triples or head in self.entities or tail in self.entities or relation in self.relations

    def map_labels(self, transform: Callable[[str], str]) -> "Blocklist":
        """Return a copy with `transform` applied to every label."""
        triples = {(transform(head), transform(relation), transform(tail)) for head, relation, tail in self.triples}
        return Blocklist(triples, set(map(transform, self.entities)), set(map(transform, self.relations)))


def _compute_checksum(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _get_entry_checksums(document: dict[str, Any]) -> list[list[str]]:
    return [[entry["sha256"] for entry in document[section]] for section in _SECTIONS]


def _strip_checksums(document: dict[str, Any]) -> None:
    """Remove the checksums of a format 2 document. Raises `ValueError` if one does not match."""
    if document.pop("sha256") != _compute_checksum(_get_entry_checksums(document)):
        raise ValueError("entries were removed, added or reordered")
    for entry in (entry for section in _SECTIONS for entry in document[section]):
        if entry.pop("sha256") != _compute_checksum(entry):
            raise ValueError(f"entry {entry['id']} does not match its checksum")


class Ledger(BaseConfig):
    """An immutable list of deletions (`entries`) and `updates`. `docs/files.md` describes its file."""

    entries: list[DeletionEntry] = []
    updates: list[UpdateEntry] = []

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a ledger of format 1 or 2. Raises `KauError` if the file is missing, damaged or of another kind."""
        if not Path(path).is_file():
            raise KauError(f"{path}: no such ledger")
        try:
            document = json.loads(Path(path).read_bytes())
        except ValueError:
            document = None
        if not isinstance(document, dict) or document.pop("kind", None) != FILE_KIND:
            raise KauError(f"{path} is not a kau ledger, or it is truncated")
        if (version := document.pop("version", None)) not in range(1, FORMAT_VERSION + 1):
            raise KauError(
                f"{path} has ledger format {version}, and this kau reads up to {FORMAT_VERSION}; upgrade kau"
            )
        try:
            if version > 1:
                _strip_checksums(document)
            return cls.parse(document)
        except (KauError, KeyError, TypeError, ValueError) as error:
            reason = f"the key {error} is missing" if isinstance(error, KeyError) else error
            raise DamagedFileError(f"the ledger {path} was edited or damaged ({reason}); restore a backup") from None

    def serialize(self) -> bytes:
        """Return the file content: UTF-8 JSON with a checksum for each entry and one for their sequence."""
        document = {"kind": FILE_KIND, "version": FORMAT_VERSION, **self.model_dump()}
        for entry in (entry for section in _SECTIONS for entry in document[section]):
            entry["sha256"] = _compute_checksum(entry)
        document["sha256"] = _compute_checksum(_get_entry_checksums(document))
        return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"

    def save(self, path: StrPath) -> None:
        """Write the ledger with mode 0600. Raises `KauError` if the file at `path` has entries that this one lacks."""
        with lock_ledger(path):
            if Path(path).exists() and (lost_ids := self.load(path).ids - self.ids):
                raise KauError(f"{path} has {len(lost_ids)} entries that this ledger lacks; save it to another path")
            write_files([FileContent(path, self.serialize(), private=True)])

    @property
    def ids(self) -> set[str]:
        """The ids of all deletion entries and updates."""
        return {entry.id for entry in self.entries} | {update.id for update in self.updates}

    def with_entry(self, entry: DeletionEntry) -> "Ledger":
        """Return a copy with `entry` appended to `entries`."""
        return Ledger(entries=[*self.entries, entry], updates=self.updates)

    def with_update(self, update: UpdateEntry) -> "Ledger":
        """Return a copy with `update` appended to `updates`."""
        return Ledger(entries=self.entries, updates=[*self.updates, update])


@contextmanager
def lock_ledger(path: StrPath) -> Iterator[None]:
    """Hold an exclusive lock on the ledger at `path`, waiting for it if necessary.

    The lock file is never removed: a process that is waiting on a removed file would not exclude a new one.
    """
    from filelock import FileLock, Timeout

    ledger_path = resolve_path(path)
    create_directory(ledger_path.parent, private=True)
    # Whoever may write the ledger must be able to lock it.
    mode = ledger_path.stat().st_mode & _READ_WRITE_MODE | _OWNER_MODE if ledger_path.exists() else _OWNER_MODE
    lock = FileLock(ledger_path.with_name(f".{ledger_path.name}.lock"), mode=mode)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _LOGGER.info("Waiting for another process to release the lock on %s.", path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
