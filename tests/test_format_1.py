"""The files in `tests/data/format-1/` load without data loss and stay usable.

Commit e6e748f wrote them from a generated graph.
`release` is `original` without `request.tsv` and the entity e77, and `updated` is `release` with `new.tsv`.
"""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.numpy
from conftest import ROOT, write_triples
from lifecycle import Shell, read_triple_set

import kau
from kau.model.history import History

DATA = ROOT / "tests/data/format-1"
GRAPH, REQUEST, NEW = (read_triple_set(DATA / f"{name}.tsv") for name in ("graph", "request", "new"))
RETAINED = {triple for triple in GRAPH - REQUEST if "e77" not in triple}
CURRENT = RETAINED | {triple for triple in NEW if "e77" not in triple}


@pytest.fixture
def shell(run_cli, tmp_path):
    shutil.copytree(DATA, tmp_path, dirs_exist_ok=True)
    write_triples("second.tsv", sorted(RETAINED)[::20])
    return Shell(run_cli, tmp_path)


@pytest.mark.parametrize(("name", "triples"), [("original", GRAPH), ("release", RETAINED), ("updated", CURRENT)])
def test_format_1_model_loads_without_loss(name, triples, tmp_path):
    model, tensors = kau.load(path := DATA / f"{name}.safetensors"), safetensors.numpy.load_file(path)
    request_ids = [] if name == "original" else [kau.Ledger.load(DATA / "ledger.json").entries[0].id]
    assert model.history == History(triples=len(triples), requests=request_ids)
    assert (model.backbone.dim, model.recipe.epochs) == (24, 100)
    model.save(tmp_path / "saved")
    saved = safetensors.numpy.load_file(tmp_path / "saved")
    assert {key: array.tobytes() for key, array in saved.items()} == {
        key: array.tobytes() for key, array in tensors.items()
    }


@pytest.mark.parametrize("path", [DATA / "ledger.json", DATA.with_name("ledger-1.json")])
def test_format_1_ledger_migrates_without_loss(path, tmp_path):
    kau.Ledger.load(path).save(tmp_path / "migrated")
    (old_entry,), (new_entry,) = (json.loads(file.read_text())["entries"] for file in (path, tmp_path / "migrated"))
    assert old_entry.items() <= new_entry.items()


def test_edited_ledger_is_rejected(shell):
    document = json.loads(Path("ledger.json").read_text())
    document["entries"][0]["facts"].append(["e1", "r0", "e2"])
    Path("ledger.json").write_text(json.dumps(document))
    command = "forget release.safetensors --graph graph.tsv --facts second.tsv --ledger ledger.json --out o"
    shell.assert_rejected(command, "edited or damaged")


def test_format_1_release_supports_all_commands_with_ledger(shell):
    options = "--graph graph.tsv --ledger ledger.json"
    shell.run_command(
        f"audit release.safetensors --original original.safetensors --facts request.tsv {options} --retrain 0"
    )
    shell.run_command(f"update release.safetensors new.tsv {options} --out u")
    shell.run_command(f"forget u --facts second.tsv {options} --out r")
    shell.run_command(f"export r --format triples {options} --out current.tsv")
    assert read_triple_set("current.tsv") == CURRENT - read_triple_set("second.tsv")


def test_updated_model_requires_unrecorded_triples_once(shell):
    command = "forget updated.safetensors --facts second.tsv --graph graph.tsv --ledger ledger.json --out r"
    shell.assert_rejected(command, f"the training set has {len(CURRENT)}")
    shell.run_command(f"{command} --graph new.tsv")
    assert kau.inspect("r")["triples"] == len(CURRENT - read_triple_set("second.tsv"))


def test_graph_may_omit_request_unless_endpoints_are_swapped(shell):
    write_triples("retained.tsv", GRAPH - REQUEST)
    assert "40 deleted" in shell.run_command(
        "forget original.safetensors --graph retained.tsv --facts request.tsv --out r"
    )
    asymmetric = {triple for triple in REQUEST if triple[::-1] not in GRAPH}
    write_triples("retained.tsv", GRAPH - asymmetric)
    write_triples("swapped.tsv", [triple[::-1] for triple in asymmetric])
    shell.assert_rejected("forget original.safetensors --graph retained.tsv --facts swapped.tsv --out o", "swapped")


def test_pending_request_is_applied_to_original(shell):
    shell.assert_rejected("export original.safetensors --format npy --ledger ledger.json --out o", "not carried out")
    shell.run_command(
        "forget original.safetensors --graph graph.tsv --ledger ledger.json --out r --receipt receipt.csv"
    )
    assert kau.inspect("r")["triples"] == len(RETAINED)
    assert "e77" not in kau.load("r").vocabulary.entities


def test_format_1_export_imports_with_history():
    expected = kau.load(DATA / "release.safetensors").history.replace(origin="imported")
    assert kau.import_model(DATA / "export", "npy").model.history == expected
