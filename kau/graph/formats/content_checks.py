"""Checks of a table's labels that tell a header from a triple, and a relation column from an entity column."""

import numpy as np

from kau.graph.formats.columns import (
    ALL_ROLES,
    HEAD_ROLE,
    RELATION_ROLE,
    TAIL_ROLE,
    Indices,
    format_positions,
    get_roles,
)
from kau.graph.formats.table import LabelTable
from kau.graph.index import Mask
from kau.graph.vocabulary import Vocabulary
from kau.support.errors import KauError

_SAMPLE_SIZE = 1000
"""The number of rows that a check examines if it does not scan the whole table."""
_MIN_ROWS_FOR_ISOLATION = 5
"""In a smaller graph a triple that shares no label with the others is common."""
_MAX_ISOLATED_FRACTION = 0.01
"""An isolated first row is anomalous only if a smaller fraction of the other rows is isolated."""
_MIN_SUSPECT_RELATION_COUNT = 8
"""A relation column with fewer distinct labels is exempt from `_MAX_LABEL_RATIO`."""
_KNOWN_RELATION_FRACTION = 0.5
"""The fraction of a column's cells that must be a model's relations for it to count as the relation column."""
_MAX_LABEL_RATIO = 3
"""A relation column may have this many times the distinct labels of an entity column."""
_MAX_JOINED_FILES = 100
"""A relation with more triples than this is not the name of a column."""
_EDGE_DIRECTIONS = {"directed", "undirected", "mixed"}


def count_known_cells(table: LabelTable, vocabulary: Vocabulary) -> int:
    """Return the number of cells whose label `vocabulary` has in that cell's role."""
    counts = table.count_labels()
    is_entity, is_relation = (
        np.array([label in ids for label in table.labels], bool)
        for ids in (vocabulary.entity_ids, vocabulary.relation_ids)
    )
    return int(counts[::2, is_entity].sum() + counts[RELATION_ROLE, is_relation].sum())


def drop_repeated_headers(
    source: object, table: LabelTable, names: list[str], vocabulary: Vocabulary | None
) -> LabelTable:
    """Return `table` without the rows that repeat the header's `names` in any case, as joined files do.

    Raises `KauError` for another header below the first row, whose columns may be in another order.
    """
    relation_codes, counts = np.unique(table.codes[RELATION_ROLE], return_counts=True)
    lower_names = [name.lower() for name in names]
    is_kept = np.ones(len(table), bool)
    relations = [table.labels[code].lower() for code in relation_codes]
    is_suspect = [
        [relation] == lower_names[1:2] or (role is not None and count <= _MAX_JOINED_FILES)
        for relation, role, count in zip(relations, get_roles(relations), counts, strict=True)
    ]
    if not any(is_suspect):
        return table
    row_indices = np.flatnonzero(np.isin(table.codes[RELATION_ROLE], relation_codes[is_suspect]))
    for row_index, triple in zip(row_indices, table.select_rows(row_indices).decode(), strict=True):
        if [label.lower().lstrip("\ufeff") for label in triple] == lower_names:
            is_kept[row_index] = False
        elif (
            row_index
            and set(get_roles(triple)) == set(ALL_ROLES)
            and not (vocabulary and vocabulary.has_labels(triple))
        ):
            # A header's names occur in no other triple.
            is_copy = (table.codes == table.codes[:, row_index, None]).all(axis=0)
            if not np.isin(table.codes[:, ~is_copy], table.codes[:, row_index]).any():
                raise KauError(f"{source}: the row {list(triple)} looks like a header; pass joined files separately")
    return table if is_kept.all() else table.select_rows(is_kept)


def find_isolated_rows(table: LabelTable) -> Mask:
    """Return the mask of the rows whose three labels each occur only once in `table`."""
    label_counts = table.count_labels().sum(axis=0)
    return (label_counts[table.codes] == 1).all(axis=0)


def is_first_row_anomalous(table: LabelTable) -> bool:
    """Return whether the first row resembles a header: its labels occur nowhere else, unlike those of other rows."""
    first_row, *other_rows = table.select_rows(slice(_SAMPLE_SIZE)).decode()
    if not all(label[0].isalpha() or label[0] in "#?:_" for label in first_row):
        return False
    if any(row != first_row and set(row) & set(first_row) for row in other_rows):
        return False
    remaining_table = table.select_rows((table.codes != table.codes[:, :1]).any(axis=0))
    if len(remaining_table) < 2 or np.isin(remaining_table.codes, table.codes[:, 0]).any():
        return False
    has_only_identifiers = all(not label[0].isalpha() or "/" in label for row in other_rows for label in row[::2])
    if has_only_identifiers and not any("/" in label for label in first_row):
        return True
    isolated_count = find_isolated_rows(remaining_table).sum()
    return len(table) >= _MIN_ROWS_FOR_ISOLATION and bool(
        isolated_count < _MAX_ISOLATED_FRACTION * len(remaining_table)
    )


def _find_relation_column(table: LabelTable, vocabulary: Vocabulary | None) -> int:
    """Return the role, from 0 to 2, whose labels are most like relations."""
    if vocabulary:
        sample = table.select_rows(slice(None, None, 1 + len(table) // _SAMPLE_SIZE)).decode()
        is_relation = np.array([[label in vocabulary.relation_ids for label in row] for row in sample])
        known_fractions = is_relation.mean(axis=0)
        if known_fractions[RELATION_ROLE] >= _KNOWN_RELATION_FRACTION:
            return RELATION_ROLE
        if known_fractions.max() > _KNOWN_RELATION_FRACTION:
            return int(known_fractions.argmax())
    is_used = table.count_labels() > 0
    distinct_counts = is_used.sum(axis=1)
    relation_count = distinct_counts[RELATION_ROLE]
    # Numeric ids of entities and of relations overlap by chance.
    is_numeric = all(table.labels[code].isdecimal() for code in table.codes[:, :_SAMPLE_SIZE].ravel())
    role_pairs = [(TAIL_ROLE, HEAD_ROLE), (HEAD_ROLE, TAIL_ROLE)]
    for candidate, other in sorted(role_pairs, key=lambda pair: distinct_counts[pair[0]]):
        candidate_count, other_count = distinct_counts[candidate], distinct_counts[other]
        if relation_count >= _MIN_SUSPECT_RELATION_COUNT and relation_count > _MAX_LABEL_RATIO * candidate_count:
            return candidate
        shared_count = (is_used[RELATION_ROLE] & is_used[other]).sum()
        shares_entities = 2 * shared_count > min(relation_count, other_count)
        is_disjoint = not (is_used[candidate] & (is_used[RELATION_ROLE] | is_used[other])).any()
        if shares_entities and is_disjoint and not is_numeric and _MAX_LABEL_RATIO * relation_count >= other_count:
            return candidate
    return RELATION_ROLE


def check_relation_column(source: object, table: LabelTable, indices: Indices, vocabulary: Vocabulary | None) -> None:
    """Raise `KauError` if the head or the tail column of `indices` is more likely to contain the relations."""
    if len(table) and (role := _find_relation_column(table, vocabulary)) != RELATION_ROLE:
        head, tail = (index for index in indices if index != indices[role])
        raise KauError(
            f"{source}: column {indices[1] + 1} of 3 looks like entities, and column {indices[role] + 1} like "
            f"relations. Pass {format_positions((head, indices[role], tail))} if so, or {format_positions(indices)} "
            "to keep this order; or add a header with the names head, relation and tail"
        )


def check_relation_names(source: object, table: LabelTable, column_name: str) -> None:
    """Raise `KauError` for the `Type` column of Gephi, which contains each edge's direction."""
    labels = {table.labels[code].lower() for code in table.codes[RELATION_ROLE, :_SAMPLE_SIZE]}
    if labels and column_name.lower() == "type" and labels <= _EDGE_DIRECTIONS:
        raise KauError(
            f"{source}: the column {column_name!r} holds edge directions, so the header has no relation column; "
            "name the columns with --columns HEAD,RELATION,TAIL"
        )


def check_no_break_spaces(source: object, table: LabelTable) -> None:
    """Raise `KauError` for two labels that differ only in a no-break space, which pasting introduces."""
    variants = {label.replace("\xa0", " ") for label in table.labels if "\xa0" in label}
    if variants and (duplicates := variants.intersection(table.labels)):
        raise KauError(
            f"{source} has {min(duplicates)!r} both with a no-break space and with an ordinary one; keep one"
        )
