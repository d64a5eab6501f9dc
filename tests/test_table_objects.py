"""Triples passed to the Python API as pandas, NumPy and PyKEEN objects."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from conftest import get_small_split, get_trained_model, write_triples

import kau
from kau.api.arguments import resolve_triples

TRIPLES = [("007", "knows", "7"), ("7", "likes", "NA"), ("NA", "knows", 'say "x"'), ('say "x"', "likes", "007")]
FRAME = pd.DataFrame(TRIPLES, columns=["source", "type", "target"])[["source", "target", "type"]]
Edge = namedtuple("Edge", "target source relation")


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.astype("category").assign(weight=0.5),
        pd.DataFrame(TRIPLES),
        pd.DataFrame(TRIPLES, columns=["drug", "effect", "disease"]),
        [FRAME[:1], FRAME[1:]],
        np.array(TRIPLES),
        np.array(TRIPLES, object),
        FRAME.to_records(),
        list(np.array(TRIPLES)),
        [*map(tuple, np.array(TRIPLES))],
        list(FRAME.itertuples()),
        FRAME.to_dict("records"),
        [Edge(tail, head, relation) for head, relation, tail in TRIPLES],
    ],
)
def test_table_object_resolves_to_string_triples(source):
    actual = resolve_triples(source)
    assert actual == TRIPLES
    assert {type(label) for triple in actual for label in triple} == {str}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (FRAME.replace("NA", np.nan), "row 3: the column 'source' has nan.*keep_default_na"),
        (FRAME.assign(target=7.0), "has 7.0"),
        (FRAME.assign(target=""), "row 1: a label is empty"),
        (FRAME.rename(columns={"type": "weight"}), "no relation column"),
        (FRAME.to_numpy(), "looks like entities.*1,3,2"),
        (np.array(TRIPLES).T, "4 columns"),
    ],
)
def test_ambiguous_or_incomplete_object_is_rejected(source, message):
    with pytest.raises(kau.KauError, match=message):
        resolve_triples(source)


def test_columns_option_selects_object_columns():
    assert resolve_triples(FRAME.to_numpy(), "htr") == TRIPLES
    assert resolve_triples(FRAME.set_axis(["a", "b", "c"], axis=1), ["a", "c", "b"]) == TRIPLES


@pytest.mark.parametrize("has_inverses", [False, True])
def test_pykeen_factory_and_directory_resolve_to_triples(has_inverses, tmp_path):
    from pykeen.triples import TriplesFactory

    factory = TriplesFactory.from_labeled_triples(np.array(TRIPLES), create_inverse_triples=has_inverses)
    factory.to_path_binary(tmp_path / "training_triples")
    for source in (factory, tmp_path, tmp_path / "training_triples"):
        assert sorted(resolve_triples(source)) == sorted(TRIPLES)
    with pytest.raises(kau.KauError, match="also an input"):
        kau.train(tmp_path, out=tmp_path / "training_triples/numeric_triples.tsv.gz", force=True)


def test_filter_accepts_dataframe_and_requires_known_triple(tmp_path):
    model = get_trained_model("transe")
    test, retain = map(get_small_split().vocabulary.decode, (get_small_split().test, get_small_split().retain))
    assert (
        kau.evaluate(model, test, pd.DataFrame(retain))
        == kau.evaluate(model, test, [retain])
        != kau.evaluate(model, test)
    )
    for triples, message in (([(h, t, r) for h, r, t in retain], "--columns 1,3,2"), (TRIPLES, "does not know")):
        write_triples(tmp_path / "filter", triples)
        with pytest.raises(kau.KauError, match=message):
            kau.evaluate(model, test, tmp_path / "filter")
