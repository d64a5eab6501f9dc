"""Every part of a deletion request is applied or reported."""

import unicodedata
from pathlib import Path

import pytest
from conftest import write_triples
from lifecycle import GRAPH, RECIPE, REQUEST_A, REQUEST_B, UNSEEN, assert_forgotten

import kau
from kau.backbones.transe import TransE

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD"))


def get_statuses(result):
    return {row[:3]: row.status for row in result.receipt}


def test_repeated_facts_option_deletes_every_file(shell):
    assert "200 deleted" in shell.run_command("forget m.st --graph g.tsv --facts A.tsv --facts B.tsv --out o")
    assert_forgotten("o", REQUEST_A)
    assert_forgotten("o", REQUEST_B)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("forget m.st --graph g.tsv --facts A.tsv --out o --out p", "--out was given 2 times"),
        ("forget m.st --graph g.tsv --facts A.tsv --out o --ledger a --ledger=b", "--ledger was given 2 times"),
        ("forget m.st --graph g.tsv --facts A.tsv --out o --set gain=2 --set gain=3", "both '2' and '3'"),
        ("audit r1.st --original m.st --graph g.tsv --facts A.tsv --holdout B.tsv --holdout C.tsv", "--holdout was"),
        ("train g.tsv --out o --dim 8 --dim 16", "--dim was given 2 times"),
    ],
)
def test_repeated_single_valued_option_is_rejected(shell, command, message):
    shell.assert_rejected(command, message)


@pytest.mark.parametrize(("triple_count", "separator"), [(100, "\t"), (100, ","), (100, " "), (1, ";"), (1, " ")])
@pytest.mark.parametrize("header", ["head\trelation\ttail\tnote", "subject,predicate,object"])
def test_triples_above_header_are_not_ignored(shell, triple_count, separator, header):
    rows_below_header = [("\t" if "\t" in header else ",").join(triple) for triple in REQUEST_B[:3]]
    Path("joined").write_text("\n".join([*map(separator.join, REQUEST_A[:triple_count]), header, *rows_below_header]))
    shell.assert_rejected("forget m.st --graph g.tsv --facts joined --out o", "line 1 above it looks like a triple")


def test_triple_resembling_header_is_not_ignored(tmp_path):
    triples = [("source", "property", "target"), ("target", "property", "other"), ("other", "property", "source")]
    write_triples(tmp_path / "request", triples[:2])
    with pytest.raises(kau.KauError, match="the model has all three labels"):
        kau.forget(kau.train(triples, dim=2, epochs=1), triples, tmp_path / "request")


def test_swapped_triples_are_never_reported_as_deleted(shell):
    swapped = [triple[::-1] for triple in REQUEST_A if triple[::-1] not in GRAPH]
    write_triples("swapped.tsv", swapped)
    write_triples("retained.tsv", [triple for triple in GRAPH if triple[::-1] not in swapped])
    shell.assert_rejected("forget m.st --graph retained.tsv --facts swapped.tsv --out o", "must list exactly those")
    for _ in range(2):
        assert set(get_statuses(kau.forget("m.st", GRAPH, swapped, ledger="new.json")).values()) == {"never trained"}


def test_absent_targets_block_later_updates(shell):
    command = "forget r1.st --graph g.tsv --ledger led.json --out r2.st"
    shell.run_command(f"{command} --entity stranger --relation secret --facts unseen.tsv", expected_status=3)
    blocked = [("stranger", "r0", "e1"), ("e1", "r0", "stranger"), ("e1", "secret", "e2"), UNSEEN[0]]
    result = kau.update("r2.st", [*blocked, ("guest", "r0", "e1")], graph=GRAPH, ledger="led.json")
    assert (result.left_out, result.learned) == (blocked, 1)
    assert "stranger" not in result.model.vocabulary.entities


@pytest.fixture(scope="module")
def unicode_model_and_graph():
    graph = [*GRAPH[:500], *((label, "r0", tail) for label in (COMPOSED, DECOMPOSED) for tail in ("e1", "e2"))]
    return kau.train(graph, dim=16, recipe=RECIPE), graph


def test_unicode_equivalent_labels_are_reported(unicode_model_and_graph):
    result = kau.forget(*unicode_model_and_graph, entities=COMPOSED)
    assert get_statuses(result)[DECOMPOSED, "", ""] == "unicode twin"
    assert not result.complete
    assert (
        get_statuses(kau.forget(*unicode_model_and_graph, [(COMPOSED, "r0", "e1")]))[DECOMPOSED, "r0", "e1"]
        == "unicode twin"
    )
    assert kau.forget(result.model, unicode_model_and_graph[1], entities=DECOMPOSED, ledger=result.ledger).complete


def test_update_excludes_unicode_equivalent_of_deleted_label(shell):
    result = kau.forget("m.st", GRAPH, entities=COMPOSED)
    new_triples = [(DECOMPOSED, "r0", "e1")]
    assert kau.update(result.model, new_triples, graph=GRAPH, ledger=result.ledger).left_out == new_triples


@pytest.mark.parametrize(
    ("triples", "message"), [([(COMPOSED, "r0", "")], "empty label"), ((COMPOSED, "r0", "e1"), "a single triple")]
)
def test_malformed_api_triple_is_rejected(unicode_model_and_graph, triples, message):
    with pytest.raises(kau.KauError, match=message):
        kau.forget(*unicode_model_and_graph, triples)


def test_unregistered_backbone_cannot_be_saved_or_exported(tmp_path):
    class Doubled(TransE):
        def score(self, h, r, t):
            return 2 * super().score(h, r, t)

    model = kau.train(REQUEST_A, Doubled(dim=4), epochs=1)
    for write_model in (
        model.save,
        lambda path: kau.train(REQUEST_A, Doubled(dim=4), out=path),
        lambda path: kau.export_model(model, "npy", path),
    ):
        with pytest.raises(kau.KauError, match="Doubled: it defines no `name`"):
            write_model(tmp_path / "out")
    assert not list(tmp_path.iterdir())
