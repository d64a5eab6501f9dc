"""Model import and export, compared with the source libraries."""

import gzip
import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import BACKBONES, ROOT, get_small_split, get_trained_model, has_same_weights
from torch.testing import assert_close

import kau
from kau.support.plugins import load_plugin

pytestmark = pytest.mark.filterwarnings("ignore")
TRIPLES = get_small_split().vocabulary.decode(get_small_split().retain)
TRIPLES += [("007", "r0", "7"), ("NA", "r1", "null"), ('say "x"', "r1", "7")]
OPENKE = Path(os.environ.get("KAU_DATA", ROOT)).parent / "inputs/openke"


def compute_scores(model, triples=TRIPLES):
    return model.score(model.to_directed(model.vocabulary.encode(triples).triples))


def compute_pykeen_scores(reference, model, triples=TRIPLES):
    ids = torch.from_numpy(model.vocabulary.encode(triples).triples)
    if reference.use_inverse_triples:
        return -torch.cat(
            [reference.predict_hrt(ids), reference.score_hrt_inverse(reference._prepare_batch(ids, 1), mode=None)]
        )[:, 0].detach()
    return -reference.predict_hrt(ids)[:, 0].detach()


def train_pykeen_model(directory, backbone, reciprocal=False, **options):
    from pykeen.pipeline import pipeline
    from pykeen.triples import TriplesFactory

    factory = TriplesFactory.from_labeled_triples(np.array(TRIPLES), create_inverse_triples=reciprocal)
    result = pipeline(
        training=factory,
        testing=factory.clone_and_exchange_triples(factory.mapped_triples[:2]),
        model=backbone,
        optimizer_kwargs={"lr": 0.02},
        evaluation_kwargs={"use_tqdm": False, "batch_size": 2},
        random_seed=0,
        **{"model_kwargs": {"embedding_dim": 16}, "training_kwargs": {"num_epochs": 3, "use_tqdm": False}, **options},
    )
    result.save_to_directory(directory)
    return result.model


def load_pykeen_model(directory):
    return torch.load(directory / "trained_model.pkl", weights_only=False)


@pytest.mark.parametrize("reciprocal", [False, True])
@pytest.mark.parametrize("backbone", BACKBONES)
def test_pykeen_model_supports_import_deletion_and_continued_training(backbone, reciprocal, tmp_path):
    reference = train_pykeen_model(source := tmp_path / "source", backbone, reciprocal)
    model, _ = kau.import_model(source, "pykeen")
    assert {"007", "7", "NA", "null", 'say "x"'} <= set(model.vocabulary.entities)
    assert_close(compute_scores(model), compute_pykeen_scores(reference, model), atol=1e-4, rtol=0)
    assert model.history.training_hash == kau.train(TRIPLES, dim=2, epochs=1).history.training_hash

    for name, like in (("like", source), ("alone", None)):
        kau.export_model(model, "pykeen", tmp_path / name, like=like)
        tolerances = {"atol": 0, "rtol": 0} if like or backbone != "rotate" else {}
        assert_close([*load_pykeen_model(tmp_path / name).parameters()], [*reference.parameters()], **tolerances)
        reimported, _ = kau.import_model(tmp_path / name, "pykeen")
        assert (reimported.backbone, reimported.vocabulary) == (model.backbone, model.vocabulary)
        assert_close(reimported.weights, model.weights)

    result = kau.forget(
        model,
        TRIPLES,
        TRIPLES[:20],
        entities=["e123"],
        holdout=get_small_split().vocabulary.decode(get_small_split().test),
    )
    retained_triples, output_directory = [triple for triple in TRIPLES[20:] if "e123" not in triple], tmp_path / "out"
    assert kau.export_model(result.model, "pykeen", tmp_path / "bare", like=source).n_triples == 0
    assert kau.export_model(
        result.model, "pykeen", output_directory, like=source, ledger=result.ledger
    ).n_triples == len(retained_triples)
    assert not any(b"e123" in gzip.decompress(file.read_bytes()) for file in output_directory.rglob("*.gz"))
    assert_close(
        compute_pykeen_scores(load_pykeen_model(output_directory), result.model, retained_triples),
        compute_scores(result.model, retained_triples),
        atol=1e-4,
        rtol=0,
    )

    load_plugin(str(ROOT / "examples/continue_in_pykeen.py"))
    from kau_plugin_continue_in_pykeen import continue_training, save_results

    continued, factory = continue_training(output_directory, epochs=1)
    assert set(map(tuple, factory.triples.tolist())) == set(retained_triples)
    score_change = (
        (
            compute_pykeen_scores(continued, result.model, retained_triples)
            - compute_scores(result.model, retained_triples)
        )
        .abs()
        .mean()
    )
    assert 0 < score_change < 0.2 * compute_scores(result.model, retained_triples).std()

    # The model stores the history, whether the export was built from scratch or from the source as a template.
    kau.export_model(result.model, "pykeen", tmp_path / "built", graph=TRIPLES, ledger=result.ledger)
    for name, results in (("refilled", (continued, factory)), ("rebuilt", continue_training(tmp_path / "built", 1))):
        save_results(*results, tmp_path / name)
        expected = result.model.history.replace(origin="imported", seed=None, unchecked=True)
        assert kau.import_model(tmp_path / name, "pykeen").model.history == expected


def test_pykeen_model_audit_reports_maximum_leak(tmp_path):
    train_pykeen_model(tmp_path, "transe", model_kwargs={}, training_kwargs={"num_epochs": 30, "use_tqdm": False})
    model, _ = kau.import_model(tmp_path, "pykeen", settings={"learning_rate": 0.02})
    release = kau.forget(model, TRIPLES, TRIPLES[::20]).model
    result = kau.audit(release, model, TRIPLES, TRIPLES[::20], max_leak=5)
    drop = result["forget_mrr"]["original"] - result["forget_mrr"]["oracle"]
    leak = result["checks"]["leak"]
    assert leak["value"] == pytest.approx(100 * max(update["leak"] for update in result["updates"]) / drop)
    assert leak["interval"][1] > leak["high"] == 5
    assert result["verdict"] != "passed"


def test_pykeen_import_reads_options_and_loss_and_rejects_other_models(tmp_path):
    options = {"embedding_dim": 8, "scoring_fct_norm": 2, "power_norm": True, "entity_constrainer": None}
    reference = train_pykeen_model(
        tmp_path / "a", "transe", model_kwargs=options, loss="nssa", loss_kwargs={"margin": 4}
    )
    model, assumed = kau.import_model(tmp_path / "a", "pykeen", settings={"batch_size": 64})
    assert_close(compute_scores(model), compute_pykeen_scores(reference, model), atol=1e-4, rtol=0)
    assert (model.recipe.loss, model.recipe.margin, model.recipe.batch_size) == ("self_adversarial", 4, 64)
    assert (model.backbone.constrain_entities, set(assumed)) == (False, {"learning_rate", "corruptions"})
    train_pykeen_model(tmp_path / "b", "distmult")
    with pytest.raises(kau.KauError, match="is a DistMult"):
        kau.import_model(tmp_path / "b", "pykeen")


def test_pykeen_export_preserves_transe_scores_and_rejects_native_rotate(tmp_path):
    kau.export_model(get_trained_model("transe"), "pykeen", tmp_path / "out")
    assert_close(
        compute_pykeen_scores(load_pykeen_model(tmp_path / "out"), get_trained_model("transe")),
        compute_scores(get_trained_model("transe")),
    )
    with pytest.raises(kau.KauError, match="no rotate with distance=moduli"):
        kau.export_model(get_trained_model("rotate"), "pykeen", tmp_path / "other")
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("is_full_model", [False, True])
@pytest.mark.parametrize(("name", "options"), [("TransE", {}), ("TransE", {"p_norm": 2}), ("RotatE", {"margin": 6})])
def test_pyg_model_round_trips_with_equal_scores(name, options, is_full_model, tmp_path, rng):
    import torch_geometric.nn

    reference = getattr(torch_geometric.nn, name)(30, 4, 12, **options)
    torch.save(reference if is_full_model else reference.state_dict(), tmp_path / "reference.pt")
    settings = {"distance": "l2", "entity_norm": 2} if "p_norm" in options and not is_full_model else {}
    model, _ = kau.import_model(
        tmp_path / "reference.pt", "pyg", None if is_full_model else name.lower(), settings=settings
    )
    triples = rng.integers(0, [30, 4, 30], (50, 3))
    assert_close(model.score(triples), options.get("margin", 0) - reference(*torch.from_numpy(triples).T).detach())
    kau.export_model(model, "pyg", tmp_path / "out/exported.pt")
    assert_close(dict(reference.state_dict()), torch.load(tmp_path / "out/exported.pt"), atol=0, rtol=0)
    assert kau.import_model(tmp_path / "out", "pyg").model.backbone == model.backbone


@pytest.mark.skipif(not OPENKE.is_dir(), reason="OpenKE's checkpoints are not beside KAU_DATA")
@pytest.mark.parametrize("backbone", BACKBONES)
def test_openke_checkpoint_round_trips_with_equal_scores(backbone, tmp_path):
    model, _ = kau.import_model(source := OPENKE / f"{backbone}.ckpt", "openke", backbone)
    reference = pd.read_csv(OPENKE / "distances.tsv", sep="\t")
    triples = list(reference[["head", "relation", "tail"]].itertuples(index=False, name=None))
    assert compute_scores(model, triples).numpy() == pytest.approx(reference[backbone].to_numpy(), abs=1e-5)
    assert model.history.triples == kau.inspect(OPENKE / "train2id.txt")["triples"]
    expected = json.loads((OPENKE / "filtered_mrr.json").read_text())[backbone]
    assert kau.evaluate(model, OPENKE / "train2id.txt")["mrr"] == pytest.approx(expected)
    for name, like in (("like", source), ("alone", None)):
        kau.export_model(model, "openke", tmp_path / name, like=like)
        assert_close(torch.load(tmp_path / name / "model.ckpt"), dict(torch.load(source)), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("format_name", "backbone"),
    [*((format_name, backbone) for format_name in ("npy", "openke") for backbone in BACKBONES), ("npy", "distmult")],
)
def test_native_model_round_trips_through_export(format_name, backbone, tmp_path):
    model = replace(
        get_trained_model(backbone), history=get_trained_model(backbone).history.replace(requests=("ab12",))
    )
    kau.export_model(model, format_name, tmp_path / "out")
    reimported, assumed = kau.import_model(tmp_path / "out", format_name)
    assert has_same_weights(reimported, model)
    assert reimported.history == model.history.replace(origin="imported", seed=None)
    assert (reimported.backbone, reimported.vocabulary, reimported.recipe, assumed) == (
        model.backbone,
        model.vocabulary,
        model.recipe,
        {},
    )


def test_npy_import_requires_explicit_settings(tmp_path):
    np.save(tmp_path / "FB_TransE_l2_entity.npy", np.eye(3))
    np.save(tmp_path / "FB_TransE_l2_relation.npy", np.ones((1, 3)))
    with pytest.raises(kau.KauError, match="--backbone"):
        kau.import_model(tmp_path, "npy")
    with pytest.raises(kau.KauError, match=r"--set margin=... --set distance="):
        kau.import_model(tmp_path, "npy", "transe")
    model, _ = kau.import_model(tmp_path, "npy", "transe", settings={"distance": "l2", "margin": "12"})
    assert compute_scores(model, [("0", "0", "1")]).item() == pytest.approx(5**0.5)
    with pytest.raises(kau.KauError, match="is not a rotate"):
        kau.import_model(tmp_path, "npy", "rotate", settings={"phase_range": 1, "margin": 1})


def test_export_does_not_overwrite_files(tmp_path):
    kau.export_model(get_trained_model("transe"), "npy", tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(kau.KauError, match="would be replaced"):
        kau.export_model(get_trained_model("transh"), "npy", tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


class MkdirOnUnpickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(
    ("format_name", "name"), [("pykeen", "trained_model.pkl"), ("openke", "a.ckpt"), ("pyg", "a.pt")]
)
@pytest.mark.parametrize("is_zip_archive", [True, False])
def test_import_executes_no_pickled_code(format_name, name, is_zip_archive, tmp_path):
    torch.save(
        {"x": MkdirOnUnpickle(str(tmp_path / "ran"))},
        tmp_path / name,
        pickle_module=pickle,
        _use_new_zipfile_serialization=is_zip_archive,
    )
    with pytest.raises(kau.KauError):
        kau.import_model(tmp_path, format_name, "transe")
    assert not (tmp_path / "ran").exists()
