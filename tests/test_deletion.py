"""The `forget`, `update` and `audit` functions and commands."""

import csv
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from conftest import has_same_weights, write_triples
from reference_models import SPLIT, get_reference_model, measure_depth

import kau
from kau.auditing.examination import SampleSizes
from kau.deletion.implied import find_implications

VOCABULARY = SPLIT.vocabulary
RETAIN, FORGET, NEW, HOLDOUT = map(VOCABULARY.decode, (SPLIT.retain, SPLIT.forget, SPLIT.never_trained, SPLIT.test))
GRAPH, FIRST_REQUEST, SECOND_REQUEST = RETAIN + FORGET, FORGET[::20], FORGET[1::20]


def forget_with_holdout(*arguments, **options):
    """Call `kau.forget` with held-out triples, which avoids training a proxy model."""
    return kau.forget(*arguments, holdout=HOLDOUT, **options)


@cache
def get_first_deletion():
    return forget_with_holdout(get_reference_model(), GRAPH, FIRST_REQUEST)


def get_statuses(result):
    return {row[:3]: row.status for row in result.receipt}


@pytest.mark.parametrize("method", ["overshoot", "kau", "graphdpo"])
def test_forget_reaches_depth_without_oracle_on_rescaled_model(method):
    scaled = get_reference_model().copy()
    scaled.weights.entity.mul_(100)
    scaled.weights.relation.mul_(100)
    result = kau.forget(scaled, GRAPH, FORGET, method=method)
    assert 0.8 < measure_depth(result.model) < 1.2
    assert result.complete
    assert result.model.recipe == scaled.recipe


def test_forget_ignores_graph_order_and_presence_of_requested_triples():
    reversed_retained_triples = [triple for triple in reversed(GRAPH) if triple not in FIRST_REQUEST]
    before = get_reference_model().copy()
    assert has_same_weights(
        forget_with_holdout(get_reference_model(), reversed_retained_triples, FIRST_REQUEST).model,
        get_first_deletion().model,
    )
    assert has_same_weights(get_reference_model(), before)


def test_receipt_reports_ranks_and_undeletable_triples():
    result = forget_with_holdout(
        get_reference_model(), GRAPH, [*FIRST_REQUEST, NEW[0], ("e1", "r0", "nobody")], entities=["no one"]
    )
    assert get_statuses(result) == dict.fromkeys(FIRST_REQUEST, "deleted") | {
        NEW[0]: "never trained",
        ("e1", "r0", "nobody"): "unknown",
        ("no one", "", ""): "unknown",
    }
    assert not result.complete
    deleted_rows = [row for row in result.receipt if row.status == "deleted"]
    assert np.median([row.tail_rank_after / row.tail_rank_before for row in deleted_rows]) > 1
    assert np.isfinite([row.predicted_recovery for row in deleted_rows]).all()


def test_find_implications_detects_correlated_retained_triple():
    pairs = np.arange(20).reshape(10, 2)
    parent, child = np.insert(pairs, 1, 0, axis=1), np.insert(pairs[:, ::-1], 1, 1, axis=1)
    retain = np.concatenate([parent[1:], child, [[0, 2, 1], [2, 2, 5], [4, 2, 7]]])
    assert find_implications(np.array([[0, 0, 1], [2, 0, 5]]), retain, 20) == {0: 9}


def test_forget_removes_entity_embedding_and_relation_triples(tmp_path):
    result = forget_with_holdout(get_reference_model(), GRAPH, entities="e123", relations=["r7"], out=tmp_path / "m")
    assert set(get_statuses(result)) == {triple for triple in GRAPH if "e123" in triple or "r7" in triple}
    assert b"e123" not in (tmp_path / "m").read_bytes()
    assert kau.inspect(tmp_path / "m")["entities"] == len(result.model.weights.entity) == 599
    write_triples(tmp_path / "deleted", [triple for triple in GRAPH if "r7" in triple])
    write_triples(tmp_path / "retained", [triple for triple in RETAIN if "r7" not in triple])
    deleted_mrr, retained_mrr = (
        [kau.evaluate(model, tmp_path / name)["mrr"] for model in (get_reference_model(), result.model)]
        for name in ("deleted", "retained")
    )
    assert deleted_mrr[1] < 0.1 * deleted_mrr[0]
    assert retained_mrr[1] > 0.9 * retained_mrr[0]


def test_forget_excludes_earlier_deletions_with_ledger_and_rejects_stale_graph_without():
    release, ledger = get_first_deletion().model, get_first_deletion().ledger
    retained_triples = [triple for triple in GRAPH if triple not in FIRST_REQUEST]
    second = forget_with_holdout(release, GRAPH, [*SECOND_REQUEST, FIRST_REQUEST[0]], ledger=ledger)
    assert get_statuses(second) == dict.fromkeys(SECOND_REQUEST, "deleted") | {FIRST_REQUEST[0]: "already deleted"}
    assert second.complete
    assert has_same_weights(second.model, forget_with_holdout(release, retained_triples, SECOND_REQUEST).model)
    assert len(second.ledger.entries) == 2
    for run_command in (
        lambda: forget_with_holdout(release, GRAPH, SECOND_REQUEST),
        lambda: kau.update(release, NEW, graph=GRAPH, no_ledger=True),
    ):
        with pytest.raises(kau.KauError, match="pass --ledger, or remove them"):
            run_command()


def test_forget_deletes_recovered_triples_again():
    recovered_model = replace(get_first_deletion().model, weights=get_reference_model().weights)
    result = forget_with_holdout(recovered_model, GRAPH, SECOND_REQUEST, ledger=get_first_deletion().ledger)
    assert get_statuses(result) == dict.fromkeys(SECOND_REQUEST, "deleted") | dict.fromkeys(
        FIRST_REQUEST, "deleted again"
    )


def test_forget_applies_pending_ledger_request():
    ledger = forget_with_holdout(get_reference_model(), GRAPH, FIRST_REQUEST[:1], entities=["e123"]).ledger
    result = forget_with_holdout(get_reference_model(), GRAPH, FIRST_REQUEST[:1], entities=["e123"], ledger=ledger)
    assert "e123" not in result.model.vocabulary.entities
    assert get_statuses(result)[FIRST_REQUEST[0]] == "deleted again"


def test_update_learns_new_triples_and_labels_and_excludes_deleted_triples(tmp_path):
    new_label_triples = [("twin", r, t) for h, r, t in RETAIN if h == "e3"] + [
        (h, "new", t) for h, r, t in RETAIN if r == "r1"
    ]
    result = kau.update(
        get_first_deletion().model,
        NEW + new_label_triples + FIRST_REQUEST,
        graph=GRAPH,
        ledger=get_first_deletion().ledger,
    )
    assert (result.left_out, result.learned, result.new_entities, result.new_relations) == (
        FIRST_REQUEST,
        len(NEW + new_label_triples),
        1,
        1,
    )
    retained_triples = [triple for triple in GRAPH if triple not in FIRST_REQUEST]
    assert has_same_weights(
        result.model,
        kau.update(get_first_deletion().model, NEW + new_label_triples, graph=retained_triples, no_ledger=True).model,
    )
    for name, triples in (("new", NEW), ("new_labels", new_label_triples), ("old", RETAIN)):
        write_triples(tmp_path / name, triples)

    def evaluate_mrr(model, name):
        return kau.evaluate(model, tmp_path / name, [tmp_path / "old"])["mrr"]

    assert evaluate_mrr(result.model, "new") > 1.5 * evaluate_mrr(get_first_deletion().model, "new")
    assert evaluate_mrr(result.model, "new_labels") > 0.5 * evaluate_mrr(get_first_deletion().model, "old")
    assert evaluate_mrr(result.model, "old") > 0.95 * evaluate_mrr(get_first_deletion().model, "old")


@pytest.fixture
def input_directory(tmp_path):
    """Input files with two labels that HTML or a spreadsheet would interpret as code."""
    special_labels = {FIRST_REQUEST[0][0]: "=1+1", FIRST_REQUEST[0][2]: "<b>x</b>"}
    vocabulary = replace(VOCABULARY, entities=tuple(special_labels.get(label, label) for label in VOCABULARY.entities))
    for name, model in (
        ("model", get_reference_model()),
        ("oracle", get_reference_model(1)),
        ("second", get_reference_model(2)),
    ):
        triples = SPLIT.retain if name != "model" else np.concatenate([SPLIT.retain, SPLIT.forget])
        history = model.history.with_training_set(triples, vocabulary)
        replace(model, vocabulary=vocabulary, history=history).save(tmp_path / name)
    for name, triples in {
        "graph": GRAPH,
        "few": FIRST_REQUEST[:5],
        "all": FORGET,
        "new": NEW,
        "holdout": HOLDOUT,
    }.items():
        write_triples(tmp_path / name, [[special_labels.get(label, label) for label in triple] for triple in triples])
    return tmp_path


def test_cli_escapes_labels_and_keeps_ledger_private(run_cli, input_directory):
    forget_arguments = "model --graph graph --facts few --holdout holdout --out release --force"
    assert run_cli("forget", *forget_arguments.split(), "--receipt", "r.csv", "--ledger", "ledger")[0] == 0
    with (input_directory / "r.csv").open() as file:
        assert ("'=1+1", "<b>x</b>", "deleted") in [
            (row["head"], row["tail"], row["status"]) for row in csv.DictReader(file)
        ]
    assert (input_directory / "ledger").stat().st_mode & 0o077 == 0
    assert (
        "Left out 5"
        in run_cli("update", "release", "few", "--graph", "graph", "--ledger", "ledger", "--out", "updated")[1]
    )
    audit_arguments = "release --original model --graph graph --facts few --report r.html"
    run_cli("audit", *audit_arguments.split())
    html = (input_directory / "r.html").read_text()
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "<b>" not in html
    assert "http" not in html.replace(html[html.index("base64,") : html.index('">', html.index("base64,"))], "")
    status, _, stderr = run_cli("forget", *forget_arguments.split(), "--entity", "[bold]nobody")
    assert status == 3
    assert "(unknown): '[bold]nobody'" in stderr


def test_audit_exit_status_follows_verdict(run_cli, input_directory):
    audit_arguments = "--original model --graph graph --facts all --new-facts new --max-leak 10 --json"
    for release, extra_arguments, expected_status, expected_verdict in (
        ("second", ["--oracle", "oracle"], 0, "passed"),
        ("second", [], 0, "passed"),
        ("model", ["--oracle", "oracle"], 3, "failed"),
        ("second", ["--retrain", 0], 3, "inconclusive"),
    ):
        status, stdout, _ = run_cli("audit", release, *audit_arguments.split(), *extra_arguments)
        assert (status, json.loads(stdout)["verdict"]) == (expected_status, expected_verdict)


def test_audit_accepts_release_with_permuted_entity_ids():
    permutation = np.random.default_rng(0).permutation(600)
    vocabulary = replace(VOCABULARY, entities=tuple(VOCABULARY.entities[i] for i in permutation))
    weights = get_reference_model(2).weights._replace(
        entity=get_reference_model(2).weights.entity[torch.from_numpy(permutation)]
    )
    permuted_release = replace(get_reference_model(2), vocabulary=vocabulary, weights=weights)
    assert (
        kau.audit(permuted_release, get_reference_model(), GRAPH, FORGET, oracles=get_reference_model(1))["verdict"]
        == "passed"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out out", "nothing to forget"),
        ("--facts few --out model", "also an input"),
        ("--facts few --out out --receipt few", "also an input"),
        ("--facts few --out out --ledger ./out", "two outputs"),
        ("--facts few --out out --ledger new", "not a kau ledger"),
        ("--facts few --out out --method kua", "did you mean 'kau'"),
        ("--facts few --out out --set gian=2", "did you mean 'gain'"),
        ("--facts few --out out --holdout graph", "held-out triples"),
        ("--facts few --out out --columns htr", "Pass --columns 1,2,3"),
        ("--facts graph --out out", "every triple"),
    ],
)
def test_invalid_request_modifies_no_file(run_cli, input_directory, arguments, message):
    before = {file.name: file.read_bytes() for file in input_directory.iterdir()}
    assert message in run_cli("forget", "model", "--graph", "graph", *arguments.split())[0]
    assert {file.name: file.read_bytes() for file in input_directory.iterdir()} == before


def test_insufficient_deletion_is_reported_and_retried():
    result = forget_with_holdout(get_reference_model(), GRAPH, FIRST_REQUEST, method="nothing", settings={"epochs": 1})
    assert set(get_statuses(result).values()) == {"too shallow"}
    assert not result.complete
    assert set(
        get_statuses(forget_with_holdout(result.model, GRAPH, FIRST_REQUEST, ledger=result.ledger)).values()
    ) == {"deleted again"}


def test_audit_is_inconclusive_for_oracle_with_different_recipe():
    one_epoch_original = replace(
        get_reference_model(), recipe=get_reference_model().recipe.model_copy(update={"epochs": 1})
    )
    result = kau.audit(get_reference_model(2), one_epoch_original, GRAPH, FORGET)
    assert (result["verdict"], result["comparable"]) == ("inconclusive", False)


def test_audit_enlarges_sample_until_conclusive(monkeypatch):
    monkeypatch.setattr("kau.auditing.runner.SMALL_SAMPLE", SampleSizes(30, 30))
    result = kau.audit(get_reference_model(2), get_reference_model(), GRAPH, FORGET, oracles=get_reference_model(1))
    assert (result["verdict"], result["facts"]) == ("passed", len(FORGET))
