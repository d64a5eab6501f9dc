"""Parsing of triples files."""

import gzip
from pathlib import Path

import pytest

import kau
from kau.graph.triples import read_triples

DATA = Path(__file__).parent / "data/triples"
EXPECTED_TRIPLES = [("Ada Byron", "knows", "Bo"), ("Bo", "works at", "Café, Inc.")]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("missing-value-words.tsv", (2, 4, 1, 0)),
        ("numeric-labels.tsv", (2, 3, 1, 0)),
        ("quotes-in-labels.tsv", (2, 4, 2, 0)),
        ("bom-crlf-blank.tsv", (3, 3, 2, 0)),
        ("header-reordered.csv", (2, 3, 2, 0)),
        ("title-semicolons.csv", (2, 3, 1, 0)),
        ("spaces.txt", (2, 3, 1, 0)),
        ("duplicate-and-loop.tsv", (2, 2, 2, 1)),
    ],
)
def test_inspect_reports_file_counts(name, counts):
    assert kau.inspect(DATA / name) == dict(
        zip(("triples", "entities", "relations", "duplicates"), counts, strict=True)
    )


def test_header_determines_column_order():
    assert read_triples(DATA / "header-reordered.csv").triples[0] == ("United States", "capital", "Washington, D.C.")


def test_tsv_quote_is_literal_character():
    assert read_triples(DATA / "quotes-in-labels.tsv").triples[1] == ('"Weird', "sings", '12" single')


@pytest.mark.parametrize(
    "text",
    [
        "Ada Byron\tknows\tBo\nBo\tworks at\tCafé, Inc.",
        "Ada Byron\tknows\tBo\rBo\tworks at\tCafé, Inc.\r",
        "Ada Byron\tknows\tBo\t\n\t\t\nBo\tworks at\tCafé, Inc.\t\n",
        'Ada Byron, knows, Bo\nBo, works at, "Café, Inc."\n',
        '"Ada Byron"\t"knows"\t"Bo"\n"Bo"\t"works at"\t"Café, Inc."\n',
        '"Ada Byron" "knows" "Bo"\n"Bo" "works at" "Café, Inc."\n',
        "Ada Byron;knows;Bo\nBo;works at;Café, Inc.\n",
        "Ada Byron | knows | Bo\nBo | works at | Café, Inc.\n",
        "My three words\n\n HEAD \tRelation\ttail\nAda Byron\tknows\tBo\nBo\tworks at\tCafé, Inc.\n",
        'id,object,predicate,subject,note\n1,Bo,knows,Ada Byron,old\n2,"Café, Inc.",works at,Bo,\n',
    ],
)
def test_dialect_variants_yield_same_triples(text, tmp_path):
    (tmp_path / "facts").write_text(text, newline="")
    assert read_triples(tmp_path / "facts").triples == EXPECTED_TRIPLES


def test_reader_decompresses_gzip(tmp_path):
    (tmp_path / "facts.gz").write_bytes(gzip.compress(b"a\tb\tc\n"))
    assert read_triples(tmp_path / "facts.gz").triples == [("a", "b", "c")]


def test_repeated_header_is_skipped(tmp_path):
    (tmp_path / "facts").write_text("head,relation,tail\na,b,c\n" * 2)
    assert read_triples(tmp_path / "facts").triples == [("a", "b", "c")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((DATA / "short-row.tsv").read_bytes(), "facts, line 2"),
        (b"a\tb\tc\nd\t\te\n", "line 2"),
        (b"a\tb\tc\td\n", "line 1: there are 4 columns between tabs.*--columns 1,2,3"),
        (b"a b\tc\n", "line 1"),
        (b"a,b,c;d;e\n", "semicolons or by commas"),
        (b"a,b,c\nsource,property,target\n", "line 2: this looks like a header"),
        (b"a\tb\tc\nhead,relation,tail\nd,e,f\n", "line 1 above it looks like a triple"),
        (b"a,b,c\nid,head,relation,tail\n1,d,e,f\n", "line 1 above it looks like a triple"),
        (b"d e x\nhead\trelation\ttail\nd\te\tf\n", "line 1 above it looks like a triple"),
        (b"a;b;c\nd;e;f\ng;h;i\nhead,relation,tail\nj,k,l\n", "line 1 above it looks like a triple"),
        (b'a,b,c\nd,"e,f\ng,h",i\n', "line 2"),
        (b"\n\n", "no triples"),
        ("a b\tr\tc\nc\tr\ta\xa0b\n".encode(), "no-break space"),
        ("a\tb\té\n".encode("latin-1"), "not UTF-8"),
        ("a\tb\tc\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_malformed_file_error_names_cause(content, message, tmp_path):
    (tmp_path / "facts").write_bytes(content)
    with pytest.raises(kau.KauError, match=message):
        read_triples(tmp_path / "facts")


def test_reader_parses_n_triples_and_rejects_truncated_line(tmp_path):
    (tmp_path / "train.txt").write_text(
        "# A comment.\n"
        "<http://x.org/Caf\\u00E9> <http://x.org/in> _:b1 . # Another.\n"
        '_:b1\t<http://x.org/name>\t"a \\"b\\" . c"@en.\n'
    )
    assert read_triples(tmp_path / "train.txt").triples == [
        ("http://x.org/Café", "http://x.org/in", "_:b1"),
        ("_:b1", "http://x.org/name", '"a \\"b\\" . c"@en'),
    ]
    (tmp_path / "cut.nt").write_text("<a> <b> <c> .\n<a> <b> <d>\n")
    with pytest.raises(kau.KauError, match="line 2: this is not valid N-Triples"):
        read_triples(tmp_path / "cut.nt")


def test_openke_ids_resolve_in_head_tail_relation_order(tmp_path):
    (tmp_path / "train2id.txt").write_text("2\n1 0 0\n0 2 1\n")
    with pytest.raises(kau.KauError, match=r"there is no .*entity2id"):
        read_triples(tmp_path / "train2id.txt")
    (tmp_path / "entity2id.txt").write_text("3\nAda Byron\t1\nBo\t0\nCafé, Inc. 2\n")
    (tmp_path / "relation2id.txt").write_text("2\nknows\t0\nworks at\t1\n")
    assert read_triples(tmp_path / "train2id.txt").triples == EXPECTED_TRIPLES
    for text, message in (
        ("3\n1 0 0\n0 2 1\n", "number of its rows, 2"),
        ("1\n1 0 2\n", "relation2id.txt has no id 2"),
    ):
        (tmp_path / "train2id.txt").write_text(text)
        with pytest.raises(kau.KauError, match=message):
            read_triples(tmp_path / "train2id.txt")


def test_columns_option_sets_order_unless_header_exists(tmp_path):
    (tmp_path / "facts").write_text("a\tb\tknows\n")
    assert read_triples(tmp_path / "facts", "htr").triples == [("a", "knows", "b")]
    assert read_triples(DATA / "header-reordered.csv", "htr").triples[0][1] == "capital"
    with pytest.raises(kau.KauError, match="such as 'htr'"):
        read_triples(tmp_path / "facts", "spo")


def test_oversized_file_or_line_is_rejected(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(9 * 10**9)
    with pytest.raises(kau.KauError, match="limit of 8 GB"):
        read_triples(tmp_path / "huge")
    (tmp_path / "long.gz").write_bytes(gzip.compress(b"a\tb\tc\n" + b"x" * 200_000))
    with pytest.raises(kau.KauError, match="line 2: a line may have at most 100,000"):
        read_triples(tmp_path / "long.gz")
