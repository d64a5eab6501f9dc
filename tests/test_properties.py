"""Seeded property tests of the triples reader and the model file."""

import contextlib
import csv
import io
import json
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kau import KauError
from kau.graph.triples import read_triples
from kau.graph.vocabulary import Vocabulary
from kau.model.file import StoredModel, read_model, serialize_model
from kau.model.history import History

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
printable = st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")
label = st.one_of(st.text(printable, min_size=1, max_size=6), st.text('a1 ,;|"=<>.#', min_size=1, max_size=5))
label = label.map(str.strip).filter(bool)
graphs = st.lists(st.tuples(label, label, label), min_size=1, max_size=6, unique=True)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file"


@seeded
@given(graphs, st.sampled_from(",;|\t"), st.permutations(range(3)), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_labels_round_trip_through_csv_with_header(file, triples, separator, order, line_terminator):
    text = io.StringIO()
    rows = [[row[i] for i in order] for row in [("Head", "RELATION", "tail"), *triples]]
    csv.writer(text, delimiter=separator, lineterminator=line_terminator).writerows(rows)
    file.write_text(text.getvalue(), encoding="utf-8-sig", newline="")
    assert read_triples(file).triples == triples


@seeded
@given(graphs, st.permutations("hrt"))
def test_labels_round_trip_through_tsv_in_any_column_order(file, triples, columns):
    triples = [(f"x{h}", r, t) for h, r, t in triples]
    file.write_text(
        "".join("\t".join(triple["hrt".index(column)] for column in columns) + "\n" for triple in triples), "utf-8"
    )
    # Only a model's labels distinguish the literal label `","` from Excel's quoting of a comma.
    assert read_triples(file, "".join(columns), Vocabulary.from_triples(triples)).triples == triples


@seeded
@given(graphs, st.sampled_from("\t,;|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.booleans())
def test_labels_written_by_pandas_read_back_unchanged(file, triples, separator, quoting, index):
    frame = pd.DataFrame(triples, columns=["source", "type", "target"])[["source", "target", "type"]]
    frame.to_csv(file, sep=separator, quoting=quoting, index=index)
    assert read_triples(file).triples == triples
    frame.to_parquet(file, index=index)
    assert read_triples(file).triples == triples
    frame.to_json(file, orient="records", lines=True, force_ascii=index)
    assert read_triples(file).triples == triples


@seeded
@given(graphs, st.sampled_from(["nt", "nquads", "turtle"]))
@pytest.mark.filterwarnings("ignore")
def test_terms_written_by_rdflib_read_back_unchanged(file, triples, rdf_format):
    graph = rdflib.Dataset() if rdf_format == "nquads" else rdflib.Graph()
    expected = {(create_iri(head), create_iri(relation), tail) for head, relation, tail in triples}
    for head, relation, text in expected:
        graph.add((rdflib.URIRef(head), rdflib.URIRef(relation), rdflib.Literal(text)))
    graph.serialize(file, rdf_format, encoding="utf-8")
    # A literal's label is its N-Triples form, whose escapes are also JSON's.
    assert {(head, relation, json.loads(tail)) for head, relation, tail in read_triples(file).triples} == expected


def create_iri(text):
    # rdflib writes invalid Turtle for a name that ends in a dot or has a Latin-1 sign.
    name = "".join(char if char > "\xff" and char.isalpha() else quote(char) for char in text)
    return f"http://example.org/{name}x"


@seeded
@given(st.one_of(st.binary(max_size=60), st.text('ab1 \t\n\r,;"<>._:\\u', max_size=60).map(str.encode)))
def test_arbitrary_bytes_yield_triples_or_kau_error(file, content):
    file.write_bytes(content)
    with contextlib.suppress(KauError):
        assert all(len(triple) == 3 and all(triple) for triple in read_triples(file).triples)


matrices = arrays(np.float32, st.tuples(st.integers(1, 4), st.integers(1, 4)))
histories = st.builds(History, triples=st.integers(0), requests=st.tuples(st.text()))
models = st.builds(
    StoredModel,
    matrices,
    matrices,
    graphs.map(Vocabulary.from_triples),
    histories,
    st.fixed_dictionaries({"backbone": st.text()}),
)


def is_same_model(first, second):
    return [matrix.tobytes() for matrix in first[:2]] == [matrix.tobytes() for matrix in second[:2]] and first[
        2:
    ] == second[2:]


@seeded
@given(models, st.integers(0, 10**6), st.integers(1, 255))
def test_model_file_round_trips_or_is_rejected(file, model, index, bit_mask):
    file.write_bytes(serialize_model(model))
    assert is_same_model(read_model(file), model)
    content = bytearray(file.read_bytes())
    file.write_bytes(content[: index % len(content)])
    with pytest.raises(KauError):
        read_model(file)
    content[index % len(content)] ^= bit_mask
    file.write_bytes(content)
    with contextlib.suppress(KauError):
        assert is_same_model(read_model(file), model)
