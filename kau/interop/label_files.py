"""The label files in the directory of a checkpoint, or of embedding matrices, that stores no labels."""

import re
from pathlib import Path

from kau.graph.formats.labels import read_row_labels
from kau.graph.vocabulary import Vocabulary
from kau.support.errors import KauError
from kau.support.files import write_text

_EXPORTED_NAMES = "entities.tsv", "relations.tsv"
_STEM_TEMPLATE = (
    r"(.*[-_.])?(id2|id_to_|idx2)?({})([-_2]?(to_?)?(ids?|idx|index|labels?|names?|map|mapping|dict|vocab|list))?"
)
_SUFFIX_PATTERN = r"\.(tsv|csv|txt|dict|del|json|pkl|pickle)(\.gz)?"
_PATTERNS = [
    re.compile(_STEM_TEMPLATE.format(words) + _SUFFIX_PATTERN, re.IGNORECASE)
    for words in ("entity|entities|ents?|nodes?", "relations?|rels?")
]


def list_label_files(directory: Path) -> list[list[Path]]:
    """Return the files that are named like entity labels, and those that are named like relation labels."""
    files = sorted(filter(Path.is_file, directory.glob("*")))
    return [[file for file in files if pattern.fullmatch(file.name)] for pattern in _PATTERNS]


def read_label_files(directory: Path) -> Vocabulary | None:
    """Return the labels in `directory`, or None if it has no label file.

    Raises `KauError` if only one of the two kinds exists, or if files of one kind disagree.
    """
    if not any(files_by_kind := list_label_files(directory)):
        return None
    labels = []
    for name, files in zip(_EXPORTED_NAMES, files_by_kind, strict=True):
        candidate_files = [file for file in files if file.name == name] or files
        if unsupported_files := [file for file in candidate_files if {".json", ".pkl", ".pickle"} & set(file.suffixes)]:
            raise KauError(
                f"kau does not read {unsupported_files[0]}; write its ids and labels, tab-separated, to {name}"
            )
        if len(label_lists := set(map(read_row_labels, candidate_files))) != 1:
            file_names = [file.name for file in candidate_files]
            cause = f"{file_names} disagree" if candidate_files else "only one of the two label files exists"
            raise KauError(f"in {directory}, {cause}; put the labels in {name}, with an id and a label on each line")
        labels.append(label_lists.pop())
    return Vocabulary(*labels)


def write_label_files(directory: Path, entities: tuple[str, ...], relations: tuple[str, ...]) -> None:
    """Write `entities.tsv` and `relations.tsv`, as DGL-KE does."""
    for name, labels in zip(_EXPORTED_NAMES, (entities, relations), strict=True):
        write_text(directory / name, "".join(f"{index}\t{label}\n" for index, label in enumerate(labels)))
