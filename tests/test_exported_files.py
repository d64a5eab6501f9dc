"""Files as other tools and spreadsheets write them. `data/exports/expected.json` has the outcome of each sample."""

import bz2
import csv
import gzip
import io
import itertools
import json
import lzma
import re
import shlex
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import kau
from kau.graph.triples import read_triples
from kau.graph.vocabulary import Vocabulary

DIRECTORY = Path(__file__).parent / "data/exports"
CASES = json.loads((DIRECTORY / "expected.json").read_text("utf-8"))
TRIPLES = [tuple(triple) for triple in CASES["facts.jsonl"]["triples"]]
REJECTIONS = {
    "primekg.csv": ("12 columns.*no head or tail column.*--columns", "x_name,relation,y_name"),
    "pandas-index-no-header.tsv": ("4 columns.*--columns", "2,3,4"),
    "r-write-table.tsv": ("line 2: this row has 4 cells.*--columns 2,3,4", "2,3,4"),
    "weight-no-header.tsv": ("4 columns.*--columns", "1,2,3"),
    "timestamp-no-header.tsv": ("4 columns.*--columns", "1,2,3"),
    "timestamp-with-spaces.csv": ("4 columns between commas.*--columns", "1,2,3"),
    "conceptnet-five-columns.csv": ("5 columns.*--columns", "3,2,4"),
    "yago-tsv.tsv": ("4 columns.*--columns", "2,3,4"),
    "swapped-htr.tsv": ("column 2 of 3 looks like entities.*--columns 1,3,2", "htr"),
    "edge-list-weight.tsv": ("3 columns.*no relation column", None),
    "unquoted-comma-spare-column.csv": ("line 3: this row has 5 cells, but the header has 4", None),
    "excel-unicode-text.txt": ("save it as UTF-8", None),
    "whole-line-quoted.tsv": ("each line is one quoted cell", None),
    "facts.xlsx": ("spreadsheet; save it as CSV", None),
}
"""The message for each sample that is rejected, and the `columns` that read it."""


def get_expected_triples(name):
    return [tuple(triple) for triple in CASES[name]["triples"]]


def read_content(directory, content, name="triples", **options):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_triples(directory / name, **options).triples


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["outcome"] != "import"])
def test_sample_has_expected_outcome(name):
    message, columns = REJECTIONS.get(name, (None, "hrt"))
    assert "refuse" in CASES[name]["outcome"] if message else "read" in CASES[name]["outcome"]
    if message:
        with pytest.raises(kau.KauError, match=message):
            read_triples(DIRECTORY / name)
    if columns:
        assert read_triples(DIRECTORY / name, columns).triples == get_expected_triples(name)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["outcome"] == "import"])
def test_sample_model_imports_with_its_labels(name, run_cli, caplog):
    _, verb, source, *options = shlex.split(CASES[name]["command"])
    assert run_cli(verb, DIRECTORY / source, *options, "--out", "model")[0] == 0
    entities, relations = CASES[name].get("labels", ["0123", "01"])
    assert kau.load("model").vocabulary == Vocabulary(tuple(entities), tuple(relations))
    assert ("the labels are the row numbers" in caplog.text) == ("labels" not in CASES[name])


def load_rows(name):
    text = (DIRECTORY / name).read_text("utf-8-sig")
    return list(csv.reader(io.StringIO(text), delimiter="\t" if "\t" in text else ","))


TABLES = [name for name in CASES if name.endswith((".csv", ".tsv", ".kg", "quoted.txt"))]


@pytest.mark.parametrize("name", TABLES)
def test_resaved_variants_are_never_misread(name, tmp_path):
    rows, (message, columns) = load_rows(name), REJECTIONS.get(name, (None, "hrt"))
    has_header = not re.search("ash", "".join(rows[0])) and name != "hash-comment.tsv"
    variants = itertools.product("\t,;|", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL], *[[False, True]] * 3)
    for separator, quoting, upper_case, empty_rows, title in variants:
        variant_rows = [
            [cell.upper() for cell in row] if upper_case and has_header and row == rows[0] else row for row in rows
        ]
        if empty_rows:
            variant_rows = [[], *(output_row for row in variant_rows for output_row in (row, [""] * len(row))), []]
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerows([["Survey of trees"]] * title + variant_rows)
        for option in {"hrt", columns or "hrt"}:
            try:
                actual = read_content(tmp_path, text.getvalue(), columns=option)
            except kau.KauError as error:
                # A title is recognized only above column names.
                has_names = has_header and name not in ("pandas-default-header.csv", "r-write-table.tsv")
                is_ambiguous = (title and not has_names) or "could be separated" in str(error)
                assert (message and option != columns) or is_ambiguous, text.getvalue()
            else:
                assert actual == get_expected_triples(name), text.getvalue()


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
@pytest.mark.parametrize("name", ["neo4j-admin.csv", "facts.jsonl", "facts.parquet", "turtle.ttl"])
def test_compressed_file_reads_like_plain_file(name, suffix, compress, tmp_path):
    content = compress((DIRECTORY / name).read_bytes())
    assert read_content(tmp_path, content, f"{name}.{suffix}") == get_expected_triples(name)
    with pytest.raises(kau.KauError, match="cannot read"):
        read_content(tmp_path, content[:-20], f"{name}.{suffix}")


def test_zip_with_multiple_files_is_rejected(tmp_path):
    with zipfile.ZipFile(tmp_path / "graph.zip", "w") as archive:
        for name in ("train.txt", "test.txt", "__MACOSX/._train.txt"):
            archive.writestr(name, "a\tb\tc\n")
    with pytest.raises(kau.KauError, match="has 2 files"):
        read_triples(tmp_path / "graph.zip")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("source,subject,predicate,object", "lab,h1,r1,t1"),
        ("head_id,head_label,relation_id,relation_label,tail_id,tail_label", "0,h1,0,r1,1,t1"),
        ("sourceName,sourceId,relType,targetName,targetId", "x,h1,r1,y,t1"),
        ("source,target,type,relation", "h1,t1,edge,r1"),
        (":START_ID(Person),role:string[],:END_ID(Movie),:TYPE", "h1,lead,t1,r1"),
        ("h,r,t,start,end", "h1,r1,t1,1990,2000"),
        ("?s,?p,?o", "h1,r1,t1"),
        ("~from,~to,~label", "h1,t1,r1"),
        (",0,1,2", "0,h1,r1,t1"),
        ("V1,V2,V3", "h1,r1,t1"),
    ],
)
def test_header_selects_preferred_columns(header, row, tmp_path):
    assert read_content(tmp_path, f"{header}\n{row}\n") == [("h1", "r1", "t1")]


BODY = "".join(f"{head},{relation},{tail}\n" for head, relation, tail in TRIPLES)
RATINGS = "".join(f"user{index},film{index % 20},{'likes' if index % 3 else 'owns'}\n" for index in range(60))


@pytest.mark.parametrize(
    ("content", "message", "columns", "triple_count"),
    [
        (
            "Kopf,Beziehung,Ziel\n" + BODY,
            "looks like a header.*--columns 'Kopf,Beziehung,Ziel'",
            "kopf,beziehung,ziel",
            4,
        ),
        ("yew,hides,bay\n" + BODY, "looks like a header.*if not, pass --columns 1,2,3", "1,2,3", 5),
        ("u,kind,v\n1,2,3\n4,5,6\n", "looks like a header", "u,kind,v", 2),
        ("source,verb,target\n" + BODY, "no relation column", "source,verb,target", 4),
        ("source,target,type,label\na,b,c,d\n", "ambiguous names", ["source", "label", "target"], 1),
        ("Source,Target,Type,Kind\na,b,Directed,c\n", "edge directions", "Source,Kind,Target", 1),
        ("person,relation,firm,from,to\na,b,c,1990,2000\n", "ambiguous names", "person,relation,firm", 1),
        ("drug,relation,target,source\na,b,c,lab\n", "ambiguous names", "drug,relation,target", 1),
        ("0,1,2\n3,1,4\n", "header that pandas writes.*--columns 1,2,3", [1, 2, 3], 2),
        ("# trees, second visit, May\n" + BODY, "comment or a triple.*--columns 1,2,3", "1,2,3", 5),
        ("node1,label,node2\nnode2,label,node3\n", "other rows have its names as labels", "1,2,3", 2),
        (RATINGS, "column 2 of 3 looks like entities.*--columns 1,3,2", "1,3,2", 60),
        (re.sub("user|film", "", RATINGS).replace("likes", "0").replace("owns", "1"), "looks like entities", "htr", 60),
    ],
)
def test_ambiguous_file_error_suggests_columns_option(content, message, columns, triple_count, tmp_path):
    with pytest.raises(kau.KauError, match=message):
        read_content(tmp_path, content)
    assert len(read_content(tmp_path, content, columns=columns)) == triple_count


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("graph.owl", "<rdf:RDF>", "RDF format other than.*rdfpipe"),
        ("graph", '<?xml version="1.0"?>\n<graphml a b>', "XML"),
        ("graph", json.dumps([dict(zip("hrt", triple, strict=True)) for triple in TRIPLES], indent=1), "jq -c"),
        ("graph", json.dumps(TRIPLES), "jq -c"),
        ("graph.tar.gz", gzip.compress(b"a b c"), "extract"),
        ("graph", "h,r,t\n" + BODY + "source,target,type\n", "looks like a header; pass joined files separately"),
        ("graph.parquet", b"a b c", "damaged Parquet"),
        ("graph.jsonl", '{"h": "a", "r": "b", "t": "c"}\n{"h": "a", "r": "b"}', "row 2: the column 't' has None"),
        ("graph.nt", "<a> <b> <c .\n<d> .\n", "not closed"),
        ("graph", 'h,r,t,note\na,b,c,"open\nd,e,f,"other"\n', "line 2: a quote is not closed"),
    ],
)
def test_unsupported_or_malformed_format_error_names_cause(name, content, message, tmp_path):
    with pytest.raises(kau.KauError, match=message):
        read_content(tmp_path, content, name)


@pytest.mark.parametrize(
    ("columns", "message"), [("1,2,4", "has 3 columns"), ("a,b,c", "no header"), ("0,1,2", "from 1")]
)
def test_mismatched_columns_are_rejected(columns, message, tmp_path):
    with pytest.raises(kau.KauError, match=message):
        read_content(tmp_path, BODY, columns=columns)


@pytest.mark.parametrize(
    ("name", "columns"), [("primekg.csv", "x_name,relation,y_name"), ("pandas-index-no-header.tsv", "2,3,4")]
)
def test_request_file_does_not_need_graph_columns(name, columns, tmp_path):
    (tmp_path / "request").write_text("ash\tshades\telm\n")
    model = kau.train(DIRECTORY / name, columns=columns, dim=4, epochs=1)
    assert kau.evaluate(model, tmp_path / "request", DIRECTORY / name, columns=columns)["count"] == 1


def test_json_and_parquet_numbers_are_read_as_strings(tmp_path):
    assert read_content(tmp_path, '{"s": 7, "p": "is", "o": 7.0}\n\n') == [("7", "is", "7.0")]
    frame = pd.DataFrame({"source": [7], "target": ["007"], "type": pd.Categorical(["is"])}, index=["x"])
    assert read_content(tmp_path, frame.to_parquet()) == [("7", "is", "007")]


def test_turtle_blank_nodes_are_deterministic_and_differ_between_files(tmp_path):
    first, repeated, other = (read_content(tmp_path, f"<{name}> <p> [] , _:a1 .", "a.ttl") for name in "aab")
    assert first == repeated
    assert first[0][2] != other[0][2]
    assert first[1] == ("a", "p", "_:a1")


@pytest.mark.parametrize(
    ("content", "stored_triples"),
    [
        ('"the ""old"" ash"\tshades\t"elm, wych"\n', [('"the ""old"" ash"', "shades", '"elm, wych"')]),
        ("a,r,b\n\ufeffb,r,a\n", [("a", "r", "b"), ("\ufeffb", "r", "a")]),
        ('<a> <r> "x"@en-GB .\n<a> <r> "\\u0041" .\n', [("a", "r", '"x"@en-GB'), ("a", "r", '"\\u0041"')]),
    ],
)
def test_reader_preserves_format_1_model_labels(content, stored_triples, tmp_path):
    assert read_content(tmp_path, content) != stored_triples
    assert read_content(tmp_path, content, vocabulary=Vocabulary.from_triples(stored_triples)) == stored_triples
