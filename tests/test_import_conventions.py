"""Import of checkpoints that do not record the library version, the score options or the labels."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ROOT, get_small_split, write_triples

import kau
from kau.backbones.base import get_backbone_class
from kau.graph.formats.pykeen import read_training_triples

TRIPLES = get_small_split().vocabulary.decode(get_small_split().retain)
PYKEEN_PATHS = {"1.10": Path(sys.prefix, "pykeen-1.10"), "1.11": Path(sys.prefix)}
RECIPE = kau.Recipe(loss="hinge", margin=2, learning_rate=1e-2, epochs=30, batch_size=512)


def run_pykeen(version, action, directory):
    command = [sys.executable, ROOT / "tests/pykeen_subprocess.py", action, directory]
    process = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(PYKEEN_PATHS[version])}, capture_output=True)
    assert process.stdout.decode().startswith(version), process.stderr.decode()


@pytest.mark.parametrize("version", PYKEEN_PATHS)
def test_pykeen_scores_are_preserved_by_import_and_export(version, tmp_path):
    if not PYKEEN_PATHS[version].is_dir():
        pytest.skip("`make test` installs PyKEEN 1.10")
    write_triples(tmp_path / "graph.tsv", TRIPLES)
    run_pykeen(version, "train", tmp_path)
    expected_scores = {}
    for source in filter(Path.is_dir, sorted(tmp_path.iterdir())):
        model, _ = kau.import_model(source, "pykeen")
        ids = model.vocabulary.encode(read_training_triples(source)).triples
        np.testing.assert_allclose(model.score(ids), np.load(source / "scores.npy"), atol=1e-4)
        release = kau.forget(model, source, TRIPLES[:50], method="plain").model
        for name, like in (("like", source), ("alone", None)):
            kau.export_model(release, "pykeen", source / name, like=like)
            expected_scores[source / name] = release.score(ids)
            torch.testing.assert_close(kau.import_model(source / name, "pykeen").model.score(ids), release.score(ids))
    run_pykeen(version, "score", tmp_path)
    assert len(expected_scores) == 8
    for directory, expected in expected_scores.items():
        np.testing.assert_allclose(np.load(directory / "scores.npy"), expected, atol=1e-4)

    # This export has no training triples, so without its manifest the order of the relation matrices is unknown.
    (export := tmp_path / "TransH-False/like").joinpath("kau.json").unlink()
    with pytest.raises(kau.KauError, match=r"--set pykeen_version=1\.10"):
        kau.import_model(export, "pykeen")
    model, _ = kau.import_model(export, "pykeen", settings={"pykeen_version": f"{version}.1"})
    ids = model.vocabulary.encode(read_training_triples(export.parent)).triples
    torch.testing.assert_close(model.score(ids), expected_scores[export])


def export_without_manifest(model, format_name, directory):
    kau.export_model(model, format_name, directory)
    (directory / "kau.json").unlink()
    rows = [f"{h} {t} {r}\n" for h, r, t in model.vocabulary.encode(TRIPLES).triples]
    (directory / "train2id.txt").write_text(f"{len(rows)}\n" + "".join(rows))


@pytest.mark.parametrize("distance", ["l1", "l2"])
@pytest.mark.parametrize("norm_flag", [False, True])
@pytest.mark.parametrize("backbone_name", ["transe", "transh"])
def test_training_triples_determine_openke_score_options(backbone_name, norm_flag, distance, tmp_path):
    options = {"entity_norm": 2 * norm_flag} if backbone_name == "transe" else {"normalise_entities": norm_flag}
    backbone = get_backbone_class(backbone_name)(
        dim=24, reciprocal=False, distance=distance, normalise_relations=norm_flag, **options
    )
    export_without_manifest(kau.train(TRIPLES, backbone, recipe=RECIPE), "openke", tmp_path)
    if (backbone_name, norm_flag, distance) == ("transh", True, "l2"):
        # Another combination ranks this model's triples as well.
        with pytest.raises(kau.KauError, match="rank about equally"):
            kau.import_model(tmp_path, "openke", backbone_name)
        return
    model, assumed = kau.import_model(tmp_path, "openke", backbone_name)
    assert model.backbone == backbone
    assert "distance" not in assumed


def test_graph_determines_pyg_norm(tmp_path):
    backbone = get_backbone_class("transe")(dim=24, reciprocal=False, distance="l2", normalise_relations=False)
    export_without_manifest(kau.train(TRIPLES, backbone, recipe=RECIPE), "pyg", tmp_path)
    assert kau.import_model(tmp_path, "pyg", "transe").assumed["distance"] == "l1"
    assert kau.import_model(tmp_path, "pyg", "transe", graph=TRIPLES).model.backbone == backbone


def test_openke_checkpoint_at_chance_level_requires_explicit_options(tmp_path):
    model = kau.train(TRIPLES, get_backbone_class("transe")(dim=24, reciprocal=False), epochs=1)
    model.weights.entity.normal_()
    export_without_manifest(model, "openke", tmp_path)
    with pytest.raises(kau.KauError, match="--set distance=l2 --set entity_norm=0 --set normalise_relations=false"):
        kau.import_model(tmp_path, "openke", "transe")
    settings = {"distance": "l1", "entity_norm": "2", "normalise_relations": "true"}
    assert kau.import_model(tmp_path, "openke", "transe", settings=settings).model.backbone == model.backbone


def test_openke_transe_with_margin_uses_example_defaults(tmp_path):
    state_dict = {"ent_embeddings.weight": torch.eye(2), "rel_embeddings.weight": torch.ones(1, 2)}
    torch.save({**state_dict, "margin": torch.tensor([6.0])}, tmp_path / "model.ckpt")
    (tmp_path / "entity2id.txt").write_text("2\na\t0\nb\t1\n")
    (tmp_path / "relation2id.txt").write_text("1\nr\t0\n")
    model, _ = kau.import_model(tmp_path, "openke", "transe")
    assert (model.recipe.loss, model.recipe.margin, model.recipe.temperature) == ("self_adversarial", 6, 0)
    assert (model.backbone.entity_norm, model.backbone.normalise_relations) == (0, False)


def import_with_labels(directory, files):
    np.save(directory / "entity.npy", np.eye(2))
    np.save(directory / "relation.npy", np.ones((1, 2)))
    for name, text in files.items():
        (directory / name).write_text(text)
    return kau.import_model(directory, "npy", "transe", settings={"distance": "l1", "margin": 1}).model.vocabulary


@pytest.mark.parametrize(
    ("files", "entities"),
    [
        ({"entity_ids.del": "1\tb\n0\ta, c\n", "relation_ids.del": "0\tr\n"}, ("a, c", "b")),
        ({"entities.tsv": "0,a, c\n1,b\n", "relations.tsv": "0,r\n"}, ("a, c", "b")),
        ({"node_map.csv": 'label,id\n"a, c",0\n\nb,1\n', "rel_map.csv": "label,id\nr,0\n"}, ("a, c", "b")),
        ({"entities.dict": "70\t0\n007\t1\n", "relations.dict": "r\t0\n"}, ("70", "007")),
        ({"entities.tsv": '0\t"a"\n1\tNA\n', "relations.tsv": "0\tr\n"}, ('"a"', "NA")),
    ],
)
def test_label_files_are_found_and_read(files, entities, tmp_path):
    vocabulary = import_with_labels(tmp_path, files)
    assert (vocabulary.entities, vocabulary.relations) == (entities, ("r",))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"entities.dict": "0\ta\n1\tb\n"}, "only one of the two"),
        ({"entities.dict": "0\ta\n1\tb\n", "entity2id.txt": "a\t1\nb\t0\n"}, "disagree"),
        ({"entity2id.json": "{}", "relation2id.json": "{}"}, "does not read"),
        ({"entities.tsv": "0\ta\ttree\n1\tb\ttree\n", "relations.tsv": "0\tr\n"}, "more than 2 columns"),
        ({"entities.txt": "a\nb\n", "relations.txt": "r\n"}, "an id and a label on each line"),
        ({"entities.tsv": "1\ta\n2\tb\n", "relations.tsv": "0\tr\n"}, "each id from 0 to 1"),
    ],
)
def test_invalid_label_files_are_rejected(files, message, tmp_path):
    with pytest.raises(kau.KauError, match=message):
        import_with_labels(tmp_path, files)
