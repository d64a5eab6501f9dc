"""Which columns are the head, the relation and the tail: by the `columns` option, or by their names."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from kau.support.errors import KauError

ColumnsOption = str | Sequence[str | int]
"""An order such as `htr`, or the three names or positions of the head, the relation and the tail."""
Indices = tuple[int, ...]
"""The zero-based columns of the head, the relation and the tail."""

HEAD_ROLE = 0
"""A role is the index of a label in a triple."""
RELATION_ROLE = 1
TAIL_ROLE = 2
ALL_ROLES = HEAD_ROLE, RELATION_ROLE, TAIL_ROLE
TRIPLE_WIDTH = 3
"""The number of columns of a triple."""
MAX_LISTED_COLUMNS = 20
"""The maximum number of column names in an error message."""

_ENDPOINT_NAMES = (
    ("head", "tail"), ("subject", "object"), ("node1", "node2"), ("entity1", "entity2"), ("subj", "obj"),
    ("h", "t"), ("s", "o"), ("source", "target"), ("src", "dst"), ("start", "end"), ("from", "to"),
)  # fmt: skip
"""In order of preference. The last pairs also name metadata, such as a triple's provenance or its dates."""
_RELATION_NAMES = ("predicate", "relation", "relationship", "rel", "pred", "property", "edgetype", "metaedge", "r", "p")
_GENERIC_RELATION_NAMES = ("type", "label")
"""These also name other columns, so they count only if nothing else names the relation."""
_SUFFIXES = ("", "label", "entity", "node", "type", "id", "uri", "iri", "name")
"""In order of preference. Two entities can have the same name, so `id` precedes `name`."""
_ENDPOINT_PAIRS = [
    (head + suffix, tail + suffix) for head, tail in _ENDPOINT_NAMES for suffix in _SUFFIXES if suffix != "type"
]
_ROLE_NAMES = (
    [head for head, _ in _ENDPOINT_PAIRS],
    [name + suffix for name in _RELATION_NAMES for suffix in _SUFFIXES] + list(_GENERIC_RELATION_NAMES),
    [tail for _, tail in _ENDPOINT_PAIRS],
)
_ROLES = {name: role for role, names in enumerate(_ROLE_NAMES) for name in names}
_TYPE_ANNOTATION = re.compile(r"[(\[][^()\[\]]*[)\]]$|:(token|string|str|text|int|long)$|^\w*(?=:(start|end)_id)")
_PUNCTUATION = re.compile(r"^[#?:~_ \"'\ufeff]+|[\"' ]+$|(?<=\w)[-_. ;](?=\w)")
_PLACEHOLDER = re.compile(r"(v|x|f|_|_c|col|column|field|)[_ ]?0*(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnSelection:
    """The parsed `columns` option: the order of the three roles, their positions, or their column names."""

    kind: Literal["order", "positions", "names"] = "order"
    indices: Indices = (0, 1, 2)
    """Unused if `kind` is `names`."""
    names: tuple[str, ...] = ()

    @classmethod
    def parse(cls, option: ColumnsOption) -> Self:
        """Parse the `columns` option. Raises `KauError` unless it selects three different columns."""
        if isinstance(option, str) and sorted(option.lower()) == sorted("hrt"):
            return cls("order", tuple(map(option.lower().index, "hrt")))
        cells = next(csv.reader([" ".join(option.splitlines())]), []) if isinstance(option, str) else option
        names = tuple(str(cell).strip() for cell in cells)
        if len(names) == len(set(names)) == TRIPLE_WIDTH and all(names):
            if not all(name.isdecimal() for name in names):
                return cls("names", names=names)
            if len({int(name) for name in names} - {0}) == TRIPLE_WIDTH:
                return cls("positions", tuple(int(name) - 1 for name in names))
        raise KauError(
            "columns: give the order of head, relation and tail, such as 'htr', or their three column names or "
            f"positions from 1, such as 'source,type,target' or '1,3,2', not {option!r}"
        )

    def find_names(self, header: Sequence[str]) -> Indices | None:
        """Return the columns of `names`, if `header` has each once. An exact match precedes one in another case."""
        indices: list[int] = []
        for name in self.names:
            matches = [index for index, cell in enumerate(header) if cell == name]
            matches = matches or [index for index, cell in enumerate(header) if cell.lower() == name.lower()]
            if len(matches) == 1:
                indices.append(matches[0])
        return tuple(indices) if len(set(indices)) == TRIPLE_WIDTH else None


def _normalize_name(name: str) -> str:
    return _PUNCTUATION.sub("", _TYPE_ANNOTATION.sub("", name.lower()))


def get_roles(header: Sequence[str]) -> list[int | None]:
    """Return the role that each cell of `header` can name, or None for an unknown name."""
    return [_ROLES.get(_normalize_name(cell)) for cell in header]


def _may_be_metadata(names: list[str], head: str, tail: str) -> bool:
    """Whether the columns `head` and `tail` may be dates, or `head` a provenance, rather than entities."""
    if (head, tail) == ("source", "target"):
        return names.index(head) > names.index(tail)
    # In `person, relation, company, start, end`, an unrecognized column precedes the pair.
    is_period = (head, tail) in (("start", "end"), ("from", "to"))
    other_names = [
        name for name in names[: names.index(head)] if name not in ("", "id") and _ROLES.get(name) != RELATION_ROLE
    ]
    return is_period and (bool(other_names) or {"start", "end", "from", "to"} <= set(names))


def match_header(header: Sequence[str]) -> Indices | None:
    """Return the columns that `header` names, or None if a role has no name or an ambiguous one."""
    if not set(ALL_ROLES) <= set(get_roles(header)):
        return None
    names = [_normalize_name(cell) for cell in header]
    head, relation, tail = (next(name for name in role_names if name in names) for role_names in _ROLE_NAMES)
    pair = next((pair for pair in _ENDPOINT_PAIRS if set(pair) <= set(names)), None)
    head, tail = pair or (head, tail)
    # A row such as `start, type, object` is more likely a triple.
    is_ambiguous = relation in _GENERIC_RELATION_NAMES and (not pair or set(_GENERIC_RELATION_NAMES) <= set(names))
    if is_ambiguous or any(names.count(name) > 1 for name in (head, relation, tail)):
        return None
    if len(names) > TRIPLE_WIDTH and _may_be_metadata(names, head, tail):
        return None
    return names.index(head), names.index(relation), names.index(tail)


def select_by_header(header: Sequence[str], selection: ColumnSelection) -> Indices | None:
    """Return the columns that `selection` names, or else those that `header` does, or None.

    One selection serves all files of a command, so positions override a header only where its names agree.
    """
    if selection.kind == "names":
        return selection.find_names(header)
    selected_names = [header[index] for index in selection.indices if index < len(header)]
    if selection.kind == "positions" and get_roles(selected_names) == list(ALL_ROLES):
        return selection.indices
    return match_header(header)


def is_placeholder_header(header: Sequence[str]) -> bool:
    """Return whether the names only number the columns, as `0, 1, 2` from pandas and `V1, V2, V3` from R do."""
    matches = [match for cell in header if (match := _PLACEHOLDER.fullmatch(cell))]
    if len(matches) < max(TRIPLE_WIDTH, len(header)) or len({match[1] for match in matches}) > 1:
        return False
    numbers = [match[2] for match in matches]
    return any(numbers == [str(start + index) for index in range(len(numbers))] for start in (0, 1))


def describe_unknown_header(header: Sequence[str]) -> str:
    """Return why `header` does not select the columns, and the option that does."""
    roles = get_roles(header)
    missing_roles = [name for role, name in enumerate(("head", "relation", "tail")) if role not in roles]
    cause = f"no {' or '.join(missing_roles)} column" if missing_roles else "ambiguous names"
    advice = "name the head, relation and tail columns with --columns HEAD,RELATION,TAIL"
    if missing_roles == ["relation"]:
        advice = f"add a relation column, or {advice}"
    return f"the header has {len(header)} columns, {list(header[:MAX_LISTED_COLUMNS])}, with {cause}; {advice}"


def format_positions(indices: Indices) -> str:
    """Return the option that selects `indices`."""
    return "--columns " + ",".join(str(index + 1) for index in indices)
