"""N-Triples, N-Quads and Turtle. An IRI's label has no angle brackets, and another term's is its N-Triples form."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pyoxigraph import BlankNode, NamedNode, RdfFormat, parse

from kau.graph.formats.content import MAX_QUOTED_LENGTH
from kau.graph.formats.table import LabelTable
from kau.graph.vocabulary import LabelledTriple, Vocabulary
from kau.support.errors import KauError
from kau.support.files import StrPath

# N-Quads includes N-Triples.
_FORMATS = {".nt": RdfFormat.N_QUADS, ".nq": RdfFormat.N_QUADS, ".ttl": RdfFormat.TURTLE}
_FIRST_STATEMENT = re.compile(r"(?:\s*+#.*)*+\s*(.*)")
_TURTLE_DIRECTIVE = re.compile(r"@?(prefix\s+\S*:|base)\s*<", re.IGNORECASE)
_BLANK_NODE_PREFIX_LENGTH = 8
"""The number of hexadecimal digits of the file's hash in the label of an anonymous blank node."""


def find_rdf_format(text: str, suffix: str) -> RdfFormat | None:
    """Return the RDF format that the name or the first statement of `text` shows, or None."""
    statement = match[1] if (match := _FIRST_STATEMENT.match(text)) else ""
    if _TURTLE_DIRECTIVE.match(statement):
        return RdfFormat.TURTLE
    with suppress(SyntaxError):
        if suffix not in _FORMATS and list(parse(statement, RdfFormat.N_QUADS, lenient=True)):
            return RdfFormat.N_QUADS
    return _FORMATS.get(suffix)


def _map_stored_spellings(vocabulary: Vocabulary) -> dict[str, str]:
    """Return the model's labels by the label that the parser gives them: it normalizes escapes, tags and types."""
    spellings = {}
    for label in vocabulary.entities + vocabulary.relations:
        if label[:1] == '"' or "\\" in label:
            with suppress(SyntaxError):
                term = label if label[0] == '"' else f"<{label}>"
                for quad in parse(f"<s> <p> {term} .", RdfFormat.N_TRIPLES, lenient=True):
                    spellings[_format_term(quad.object)] = label
    return {parsed: label for parsed, label in spellings.items() if not vocabulary.has_any_label([parsed])}


def _format_term(term: Any) -> str:
    return term.value if isinstance(term, NamedNode) else str(term)


def _iterate_triples(text: str, rdf_format: RdfFormat) -> Iterator[LabelledTriple]:
    written_ids = set(re.findall(r"_:([0-9a-f]+)", text))
    anonymous_ids: dict[str, int] = {}
    prefix = hashlib.sha256(text.encode()).hexdigest()[:_BLANK_NODE_PREFIX_LENGTH]

    def format_node(term: Any) -> str:
        if isinstance(term, BlankNode) and re.fullmatch("[0-9a-f]+", term.value) and term.value not in written_ids:
            # The parser gives Turtle's `[]` a random id. This id is deterministic, and differs between files.
            return f"_:{prefix}-{anonymous_ids.setdefault(term.value, len(anonymous_ids))}"
        return _format_term(term)

    # Lenient parsing accepts relative and invalid IRIs, which real dumps have.
    for quad in parse(text, rdf_format, lenient=True):
        yield format_node(quad.subject), quad.predicate.value, format_node(quad.object)


def read_rdf(path: StrPath, text: str, rdf_format: RdfFormat, vocabulary: Vocabulary | None) -> LabelTable:
    """Return the triples of `text`, from all of its graphs, with the spellings that a model's `vocabulary` has."""
    format_name = "Turtle" if rdf_format == RdfFormat.TURTLE else "N-Triples or N-Quads"
    try:
        # Without the last line break, an unfinished last statement is reported on its own line.
        table = LabelTable.from_triples(_iterate_triples(text.rstrip(), rdf_format))
    except SyntaxError as error:
        cause = error.msg.partition(": ")[2]
        raise KauError(f"{path}, line {error.lineno}: this is not valid {format_name}: {cause}") from None
    # Lenient parsing also lets an unclosed IRI extend into the next lines.
    if invalid_labels := [label for label in table.labels if not label or "\n" in label]:
        raise KauError(
            f"{path}: the {format_name} IRI {invalid_labels[0]!r:.{MAX_QUOTED_LENGTH}} is empty or not closed"
        )
    spellings = _map_stored_spellings(vocabulary) if vocabulary else {}
    return LabelTable(table.codes, [spellings.get(label, label) for label in table.labels])
