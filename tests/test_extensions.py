"""A loss, a backbone and a method that are each defined in one file outside the package."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
import torch
from conftest import ROOT, get_small_split, get_trained_model, write_triples

import kau
from kau.losses.hinge import HingeLoss
from kau.support import plugins
from kau.unlearning.methods.base import Method, get_method_class
from kau.unlearning.request import Request
from kau.unlearning.runner import run_method, unlearn_to_target

TRIPLES = get_small_split().vocabulary.decode(get_small_split().retain)


@pytest.mark.parametrize("backbone", ["transe", "distmult"])
def test_example_plugins_train_and_forget_via_cli(backbone, run_cli):
    write_triples("graph.tsv", TRIPLES)
    write_triples("request.tsv", TRIPLES[:100])
    # conftest.py has loaded the backbone and the method.
    options = "--plugin", ROOT / "examples/squared_hinge.py"
    training_options = "--backbone", backbone, "--loss", "squared_hinge", "--dim", 16, "--epochs", 100
    assert run_cli("train", "graph.tsv", *training_options, "--out", "model", *options)[0] == 0
    assert kau.load("model").recipe.loss == "squared_hinge"
    request_options = "--graph", "graph.tsv", "--facts", "request.tsv", "--method", "demote"
    assert run_cli("forget", "model", *request_options, "--out", "release", *options)[0] in (0, 3)
    before, after = (kau.evaluate(name, "request.tsv", "graph.tsv")["mrr"] for name in ("model", "release"))
    assert 0.03 < before > after


def test_loss_without_kernel_matches_kernel_training():
    class CopiedHinge(HingeLoss):
        name = "copied_hinge"

    recipes = (kau.Recipe(loss=name, margin=2, epochs=2) for name in ("hinge", CopiedHinge.name))
    backbone = get_trained_model("transe").backbone.model_copy(update={"distance": "l2"})
    expected, actual = (kau.train(TRIPLES, backbone, recipe=recipe).weights for recipe in recipes)
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=0)


def test_unknown_loss_error_suggests_name():
    with pytest.raises(kau.KauError, match="unknown loss 'hinje'; did you mean 'hinge'"):
        kau.train(TRIPLES, loss="hinje", dim=4)


@pytest.mark.parametrize("format_name", ["pykeen", "openke", "pyg"])
def test_export_rejects_backbone_unsupported_by_format(format_name, tmp_path, monkeypatch):
    monkeypatch.setitem(
        plugins.list_builtin_modules("kau.backbones"),
        "distmult",
        type(get_trained_model("distmult").backbone).__module__,
    )
    with pytest.raises(kau.KauError, match=f"{format_name} has no distmult"):
        kau.export_model(get_trained_model("distmult"), format_name, tmp_path / "export")


class EndsEarly(Method):
    name: ClassVar[str] = "ends_early"
    runs: ClassVar[list] = []
    epoch_count: int = 1

    def edit(self, run):
        self.runs.append(run)
        yield from range(1, self.epoch_count + 1)


def test_in_requests_continues_after_method_ends_early():
    request = Request.from_split(get_trained_model("transe"), get_small_split())
    method = get_method_class("in_requests")(method="ends_early", size=50, each={"epochs": 5, "epoch_count": 2})
    assert run_method(method, request, 0).checkpoint.steps == 2 * np.ceil(len(request.forget) / 50)


def test_method_without_yield_raises_error():
    with pytest.raises(kau.KauError, match="ended without yielding"):
        run_method(EndsEarly(epoch_count=0), Request.from_split(get_trained_model("transe"), get_small_split()), 0)


def test_method_without_scalable_hyperparameters_runs_once():
    request = replace(
        Request.from_split(get_trained_model("transe"), get_small_split()), holdout=get_small_split().test
    )
    EndsEarly.runs.clear()
    release, target_mrr = unlearn_to_target(EndsEarly(epochs=2), request, 0)
    assert request.compute_forget_mrr(release) > target_mrr
    assert len(EndsEarly.runs) == 1
