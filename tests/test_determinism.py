"""Equal seeds give identical bytes across processes, thread counts and kernel caches."""

import os
import subprocess
import sys

import pytest
from conftest import BACKBONES, ROOT

# Large enough that torch would split its sums between threads.
SCRIPT = """
import hashlib, sys
import numpy as np
import torch
from conftest import create_vocabulary
from kau.backbones.base import get_backbone_class
from kau.engine.factory import ComputeConfig
from kau.graph.generator import GeneratorConfig, generate_graph
from kau.graph.split import SplitConfig, split_graph
from kau.model.model import Model
from kau.model.recipe import Recipe
from kau.training.loop import train_model
from kau.unlearning.methods.base import get_method_class
from kau.unlearning.request import Request
from kau.unlearning.runner import run_method

torch.set_num_threads(int(sys.argv[1]))
graph = generate_graph(GeneratorConfig(entities=2000, relations=8, triples=20000))
split = split_graph(create_vocabulary(2000, 8), **graph, settings=SplitConfig(development=200))
for backbone in sys.argv[2:]:
    recipe = Recipe(epochs=1, learning_rate=1e-2, loss="self_adversarial")
    models = [Model.initialize(get_backbone_class(backbone)(dim=24), split.vocabulary, recipe, 0, ComputeConfig())]
    train_model(models[0], np.concatenate([split.retain, split.forget]), 0)
    for name, settings in {"kau": {"steps": 2}, "graphdpo": {"steps": 2}, "zerofisher": {"perturbations": 60}}.items():
        method = get_method_class(name)(epochs=1, **settings)
        models.append(run_method(method, Request.from_split(models[0], split), 1).model)
    for model in models:
        model.save("model")
        print(backbone, hashlib.sha256(open("model", "rb").read()).hexdigest())
"""


def run_python(arguments, directory, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "OMP_WAIT_POLICY": "passive"} | environment
    process = subprocess.run(
        [sys.executable, *arguments], cwd=directory, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_model_bytes_are_independent_of_process_and_thread_count(tmp_path):
    one_thread, two_threads, five_threads = (
        run_python(["-c", SCRIPT, thread_count, *BACKBONES], tmp_path, NUMBA_NUM_THREADS="5") for thread_count in "125"
    )
    assert len(set(one_thread.splitlines())) == 12
    assert one_thread == two_threads == five_threads


@pytest.mark.parametrize(
    "target",
    [
        {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
        {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"},
    ],
    ids=["generic", "avx2"],
)
def test_kernels_pass_engine_tests_without_avx512_or_writable_cache(target, tmp_path):
    from llvmlite.binding import get_host_cpu_features

    if target["NUMBA_CPU_FEATURES"] and not get_host_cpu_features().get("avx2"):
        pytest.skip("this CPU has no AVX2")
    (tmp_path / "file").touch()
    # Only ranking has an AVX2-specific code path.
    keyword_expression = "rotate and ranks" if target["NUMBA_CPU_FEATURES"] else "rotate and not gpu"
    arguments = ["-m", "pytest", "-p", "no:cacheprovider", "tests/test_engines.py", "-k", keyword_expression]
    assert " passed" in run_python(arguments, ROOT, NUMBA_CACHE_DIR=str(tmp_path / "file/cache"), **target)
