"""An inconsistent model, graph and ledger are rejected, and deleted triples stay out of training and exports."""

import hashlib
import json
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import write_triples
from lifecycle import (
    GRAPH,
    NEW,
    REQUEST_A,
    REQUEST_B,
    REQUEST_C,
    UNSEEN,
    assert_forgotten,
    compute_mrr,
    read_triple_set,
)

import kau
from kau.graph.formats.pykeen import read_training_triples
from kau.graph.identity import hash_triples
from kau.graph.vocabulary import Vocabulary
from kau.model.history import History

CURRENT = set(GRAPH + NEW) - set(REQUEST_A)


def test_training_hash_matches_documented_definition():
    vocabulary = Vocabulary(("é", "unused", "b"), ("r", "q"))
    triples = vocabulary.encode([("é", "q", "b"), ("b", "r", "é"), ("é", "q", "b")]).triples
    expected = hashlib.sha256(b'[["b", "\\u00e9"], ["q", "r"]]' + struct.pack("<6I", 0, 1, 1, 1, 0, 0)).hexdigest()
    assert hash_triples(triples, vocabulary) == expected


def test_inspect_reports_model_history(shell):
    original, updated = kau.inspect("m.st"), kau.inspect("u1.st")
    keys = "origin", "seed", "triples", "requests", "updates"
    assert [original[key] for key in keys] == ["trained", 0, len(GRAPH), 0, 0]
    assert [updated[key] for key in keys] == ["edited", 0, len(CURRENT), 1, 1]
    assert updated["training_hash"] == kau.train(list(CURRENT), dim=2, epochs=1).history.training_hash


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("forget u1.st --graph g.tsv --facts B.tsv --facts C.tsv --out o", "pass --ledger, or remove them"),
        ("forget u1.st --graph g.tsv --facts B.tsv --ledger typo/led.json --out o", "no such ledger"),
        ("export u1.st --format pykeen --graph g.tsv --out o", "not the model's training set"),
        ("export u1.st --format npy --graph g.tsv --out o", "not the model's training set"),
        ("export u1.st --format triples --graph g.tsv --graph new.tsv --out o", "not the model's training set"),
        ("export u1.st --format triples --ledger led.json --out o", "needs --graph"),
        ("forget m.st --graph unseen.tsv --facts A.tsv --out o", "and the training set has 2,000"),
        ("forget m.st --graph g.tsv --graph unseen.tsv --facts A.tsv --out o", "without validation or test triples"),
        ("forget m.st --graph g.tsv --facts A.tsv --columns trh --out o", "not the same triples"),
        ("update m.st new.tsv --graph g.tsv --graph unseen.tsv --out o", "not the model's training set"),
        ("update m.st new.tsv --out o", "pass --graph"),
        ("update r1.st A.tsv --graph g.tsv --out o", "or --no-ledger"),
        ("update r1.st A.tsv --graph g.tsv --ledger led.json --no-ledger --out o", "contradict"),
        ("audit r1.st --original m.st --graph g.tsv --graph unseen.tsv --facts A.tsv", "not the original's training"),
        ("audit r1.st --original m.st --graph g.tsv --facts B.tsv", "not the release's training set"),
        ("audit m.st --original m.st --graph g.tsv --facts unseen.tsv", "trained on none of the facts"),
        ("audit r1.st --original m.st --graph g.tsv --facts A.tsv --oracle m.st", "not exactly the 1,900 retained"),
        ("audit r1.st --original m.st --graph g.tsv --facts A.tsv --oracle r1.st", "made by unlearning"),
    ],
)
def test_mismatched_inputs_are_rejected(shell, command, message):
    shell.assert_rejected(command, message)


@pytest.mark.parametrize(
    "command",
    [
        "forget r1.st --graph g.tsv --facts C.tsv --out o",
        "update r1.st A.tsv --graph g.tsv --out o",
        "export r1.st --format npy --out o",
        "audit r1.st --original m.st --graph g.tsv --facts A.tsv",
    ],
)
def test_ledger_missing_model_request_is_rejected(shell, command):
    kau.Ledger().save("empty.json")
    kau.forget("m.st", GRAPH, REQUEST_B, ledger="other.json", holdout=UNSEEN)
    for ledger in ("empty.json", "other.json"):
        shell.assert_rejected(f"{command} --ledger {ledger}", "the ledger lacks 1 of")


def test_original_graph_and_ledger_suffice_after_updates(shell):
    shell.run_command("update u1.st unseen.tsv --graph g.tsv --ledger led.json --out u2.st")
    shell.run_command("forget u2.st --graph g.tsv --facts B.tsv --ledger led.json --out r2.st")
    assert compute_mrr("r2.st", NEW) > 0.8 * compute_mrr("u2.st", NEW)
    assert_forgotten("r2.st", REQUEST_A)
    shell.run_command("export r2.st --format pykeen --graph g.tsv --ledger led.json --out out")
    assert set(read_training_triples(Path("out"))) == (CURRENT | set(UNSEEN)) - set(REQUEST_B)
    receipt = kau.forget("r2.st", GRAPH, entities="newcomer", ledger="led.json").receipt
    assert {row[:4] for row in receipt} == {(*triple, "deleted") for triple in NEW[-2:]}


def test_export_like_includes_later_updates(shell):
    shell.run_command("export m.st --format pykeen --graph g.tsv --out source")
    shell.run_command("export u1.st --format pykeen --like source --ledger led.json --out out")
    assert set(read_training_triples(Path("out"))) == CURRENT


@pytest.mark.parametrize("name", ["current.tsv", "current.csv", "current.tsv.gz"])
def test_exported_current_graph_suffices_alone(shell, name):
    shell.run_command(f"export u1.st --format triples --graph g.tsv --ledger led.json --out {name}")
    assert read_triple_set(name) == CURRENT
    shell.run_command(f"forget u1.st --graph {name} --facts B.tsv --out r2.st")
    assert kau.inspect("r2.st")["triples"] == len(CURRENT) - len(REQUEST_B)
    assert_forgotten("r2.st", REQUEST_A)


def test_triples_export_round_trips_or_is_rejected(tmp_path):
    for index, triples in enumerate([[("source", "property", "target")], [('a\t"b"', "r", "c"), ("c", "r", "1,5")]]):
        kau.export_model(kau.train(triples, dim=2, epochs=1), "triples", tmp_path / f"{index}.tsv", graph=triples)
        assert read_triple_set(tmp_path / f"{index}.tsv") == set(triples)
    triples = [("two\nlines", "r", "c")]
    with pytest.raises(kau.KauError, match="would not read back"):
        kau.export_model(kau.train(triples, dim=2, epochs=1), "triples", tmp_path / "lossy.tsv", graph=triples)
    assert not (tmp_path / "lossy.tsv").exists()


def test_pending_request_blocks_update_and_export_until_applied(shell):
    # This is also the state after `forget` is killed between writing the ledger and the model.
    for command in ("update m.st new.tsv --graph g.tsv", "export m.st --format npy"):
        shell.assert_rejected(f"{command} --ledger led.json --out o", "has not carried out")
    assert "100 deleted again" in shell.run_command("forget m.st --graph g.tsv --ledger led.json --out again.st")
    assert_forgotten("again.st", REQUEST_A)
    # The repetition is not a new request, so the first release stays usable.
    for name in ("again.st", "r1.st"):
        shell.run_command(f"export {name} --format npy --ledger led.json --out {name}.export")


def test_retrained_model_adopts_ledger_without_weight_change(shell):
    retrained = kau.train(list(CURRENT), dim=8, epochs=1)
    result = kau.forget(retrained, GRAPH, ledger="led.json")
    assert result.model.weights.entity.equal(retrained.weights.entity)
    assert result.model.history == retrained.history.replace(requests=kau.load("r1.st").history.requests)
    assert kau.update(result.model, REQUEST_A + UNSEEN, graph=GRAPH, ledger="led.json").left_out == REQUEST_A


def test_ledger_detects_triples_relearned_without_it(shell):
    write_triples("retained.tsv", GRAPH[100:])
    shell.run_command("update r1.st A.tsv --graph retained.tsv --no-ledger --out back.st")
    shell.assert_rejected("export back.st --format npy --ledger led.json --out o", "pass --graph")
    shell.assert_rejected("export back.st --format npy --graph g.tsv --ledger led.json --out o", "relearned 100")
    assert "100 deleted again" in shell.run_command("forget back.st --graph g.tsv --ledger led.json --out again.st")
    assert kau.inspect("again.st")["training_hash"] == kau.inspect("r1.st")["training_hash"]


def test_too_shallow_release_is_neither_updated_nor_exported(shell):
    command = "forget u1.st --graph g.tsv --facts B.tsv --ledger led.json --out shallow.st"
    shell.run_command(f"{command} --method nothing --set epochs=1", expected_status=3)
    shell.assert_rejected("export shallow.st --format npy --out o", "too shallow")
    shell.assert_rejected("update shallow.st unseen.tsv --graph g.tsv --ledger led.json --out o", "too shallow")
    shell.run_command("forget shallow.st --graph g.tsv --ledger led.json --out deep.st")
    assert_forgotten("deep.st", REQUEST_B)
    shell.run_command("export deep.st --format npy --ledger led.json --out o")


def test_history_is_preserved_by_export_and_weight_change(shell):
    shell.run_command("export u1.st --format npy --out tables")
    np.save("tables/entity.npy", 1.01 * np.load("tables/entity.npy"))
    assert "1 deletion request" in shell.run_command("import tables --format npy --out i.st")
    shell.assert_rejected("update i.st A.tsv --graph g.tsv --out o", "or --no-ledger")
    shell.assert_rejected("forget i.st --graph g.tsv --facts B.tsv --out o", "pass --ledger")
    assert "Left out 100" in shell.run_command("update i.st A.tsv --graph g.tsv --ledger led.json --out o")
    assert kau.inspect("o")["training_hash"] == kau.inspect("u1.st")["training_hash"]


def test_imported_weights_contradicting_history_are_rejected(shell):
    shell.run_command("export r1.st --format npy --out tables")
    np.save("tables/entity.npy", kau.load("m.st").weights.entity)
    shell.run_command("import tables --format npy --out i.st")
    shell.assert_rejected("export i.st --format npy --graph g.tsv --ledger led.json --out o", "relearned 100")


@pytest.fixture
def bare_model(shell):
    """A model that records neither a hash nor a count."""
    replace(kau.load("m.st"), history=History(origin="imported")).save("bare.st")


@pytest.mark.usefixtures("bare_model")
def test_model_without_hash_accepts_only_plausible_graph(shell):
    write_triples("retained.tsv", GRAPH[100:])
    tails = np.random.default_rng(0).permutation([triple[2] for triple in GRAPH]).tolist()
    write_triples("shuffled.tsv", [(tail, *triple[1::-1]) for triple, tail in zip(GRAPH, tails, strict=True)])
    command = "forget bare.st --facts A.tsv --out o --graph"
    shell.assert_rejected(f"{command} unseen.tsv", "mention only")
    shell.assert_rejected(f"{command} g.tsv --columns trh", "head and tail swapped")
    shell.assert_rejected(f"{command} shuffled.tsv", "not the model's training set")
    shell.assert_rejected(f"{command} retained.tsv", "as a second --graph")
    shell.run_command(f"{command} retained.tsv --graph A.tsv")
    assert kau.inspect("o")["training_hash"] == kau.inspect("r1.st")["training_hash"]


@pytest.mark.usefixtures("bare_model")
def test_import_records_graph_and_overrides_source_only_with_force(shell):
    shell.run_command("export bare.st --format npy --out bare")
    shell.run_command("import bare --format npy --graph g.tsv --out i.st")
    assert kau.inspect("i.st")["training_hash"] == kau.inspect("m.st")["training_hash"]
    shell.run_command("export m.st --format npy --out hashed")
    command = "import hashed --format npy --graph g.tsv --graph unseen.tsv --out j.st"
    shell.assert_rejected(command, "the source records 2,000")
    shell.run_command(f"{command} --force")
    assert kau.inspect("j.st")["triples"] == len(GRAPH + UNSEEN)


def test_audit_reports_oracle_sources_and_skipped_checks(shell):
    kau.forget("u1.st", GRAPH, REQUEST_C, ledger="led.json")
    command = "audit r1.st --original m.st --graph g.tsv --facts A.tsv --facts unseen.tsv --ledger led.json"
    result = json.loads(shell.run_command(f"{command} --json"))
    assert result["oracle_sources"] == ["retrained by the original's recipe (60 epochs, seed 1)"]
    assert (result["facts"], result["never_trained"]) == (len(REQUEST_A), len(UNSEEN))
    text = shell.run_command(command)
    for expected in ("seed 1", "distance is not checked: it needs two oracles", "test is not checked: it needs held"):
        assert expected in text
