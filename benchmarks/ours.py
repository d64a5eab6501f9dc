"""The cases that measure kau. Each returns its measurements by name, excluding compilation time."""

import math
import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import kau
from benchmarks.workloads import CONFIG, create_untrained_model, get_model_path, load_split
from kau.auditing.dataset import AuditDataset
from kau.auditing.relearning import iterate_update
from kau.model.model import Model
from kau.study.timing import measure_time
from kau.study.tuning.search import sample_trial_settings
from kau.training.evaluation import compute_ranks, create_queries
from kau.training.loop import train_model
from kau.unlearning.methods.base import Method, Run, get_method_class
from kau.unlearning.request import Request
from kau.unlearning.runner import run_method

EPOCHS = {"generated-codex-l": 8, "generated-1x": 1, "generated-10x": 1}
"""The number of training epochs on the generated graphs. The real graphs use the recipe's."""
_MAX_RANKED_TRIPLES = 20_000
"""The maximum number of test triples whose ranking is timed."""
_WARM_UP_TRIPLES = 4
"""The number of triples that are ranked before the timing starts."""
_REQUEST_SIZE = 100
"""The number of triples in the timed deletion request."""
_REQUEST_RUN_COUNT = 3
"""The number of runs of a deletion request whose median duration is reported."""
_START_UP_RUN_COUNT = 5
"""The number of runs of a start-up command whose median duration is reported."""
_BIN_DIRECTORY = Path(sys.executable).parent


def measure_training(graph: str, backbone: str) -> dict[str, float]:
    """Time training, and save the model for the other cases.

    Steps get cheaper as fewer negative samples have a gradient, so the first epoch is also timed separately.
    """
    split = load_split(graph)
    results = {}
    recipe = CONFIG.models[backbone].resolve_recipe()
    for name, epochs in (("first", 1), ("all", EPOCHS.get(graph, recipe.epochs))):
        if name == "first" or epochs > 1:
            model = create_untrained_model(split, backbone)
            model.recipe = recipe.model_copy(update={"epochs": epochs})
            with measure_time() as timing:
                train_model(model, np.concatenate([split.retain, split.forget]), 0)
        step_count = epochs * math.ceil(2 * model.history.triples / recipe.batch_size)
        results |= {f"{name}_ms": 1000 * timing["seconds"] / step_count, f"{name}_seconds": timing["seconds"]}
    model.save(get_model_path(graph, backbone))
    return results


def measure_ranking(graph: str, backbone: str) -> dict[str, float]:
    """Return the filtered queries per second on test triples."""
    split = load_split(graph)
    model = Model.load(get_model_path(graph, backbone))
    triples = split.test[:_MAX_RANKED_TRIPLES]
    ranking_filter = split.filter
    compute_ranks(model, create_queries(model, triples[:_WARM_UP_TRIPLES], ranking_filter))
    with measure_time() as timing:
        compute_ranks(model, create_queries(model, triples, ranking_filter))
    return {"per_second": 2 * len(triples) / timing["seconds"]}


def measure_update(graph: str, backbone: str) -> dict[str, float]:
    """Time all epochs of the standard grid's largest update."""
    split = load_split(graph)
    model = Model.load(get_model_path(graph, backbone))
    grid = CONFIG.resolve_grid("standard", backbone)
    with measure_time() as timing:
        list(iterate_update(model, AuditDataset.from_split(split), max(grid.updates), 0, grid.epochs))
    return {"seconds": timing["seconds"]}


def create_method(backbone: str, name: str) -> Method:
    """Return the method with the settings of tuning's first trial and the maximum number of epochs."""
    space = CONFIG.resolve_unlearner(name, backbone).space
    trial_settings = sample_trial_settings(space.search, CONFIG.tuning.trials, CONFIG.tuning.seed)[0]
    return get_method_class(name).parse(space.settings | trial_settings)


def measure_release(graph: str, backbone: str, method: str) -> dict[str, float]:
    """Time one complete release, and count the training steps that retraining would take."""
    request = Request.from_split(Model.load(get_model_path(graph, backbone)), load_split(graph))
    with measure_time() as timing:
        run_method(create_method(backbone, method), request, 0)
    recipe = request.original.recipe
    steps_per_epoch = math.ceil(len(request.retain_edges) / recipe.batch_size)
    return {"seconds": timing["seconds"], "steps": recipe.epochs * steps_per_epoch}


def measure_unlearning(graph: str, backbone: str, method: str) -> dict[str, float]:
    """Time a method's set-up with its first epoch, and then the evaluation of that checkpoint."""
    request = Request.from_split(Model.load(get_model_path(graph, backbone)), load_split(graph))
    run = Run(request, request.original.copy(), np.random.default_rng(0))
    edits = create_method(backbone, method).edit(run)
    with measure_time() as epoch_timing:
        next(edits)
    with measure_time() as checkpoint_timing:
        request.compute_development_mrr(run.model)
    return {"seconds": epoch_timing["seconds"], "checkpoint_seconds": checkpoint_timing["seconds"]}


def measure_request(graph: str, backbone: str) -> dict[str, float]:
    """Time `kau forget`: from Python with the model and the graph in memory, and as a command on files."""
    split = load_split(graph)
    model_path = get_model_path(graph, backbone)
    model = Model.load(model_path)
    triples_by_option = {
        "graph": split.vocabulary.decode(np.concatenate([split.retain, split.forget])),
        "facts": split.vocabulary.decode(split.forget[:_REQUEST_SIZE]),
        "holdout": split.vocabulary.decode(split.valid),
    }
    command_options = {}
    for name, labelled_triples in triples_by_option.items():
        path = model_path.with_name(f"request-{name}.tsv")
        path.write_text("".join("\t".join(triple) + "\n" for triple in labelled_triples), encoding="utf-8")
        command_options[name] = [f"--{name}", path]
    release_path = model_path.with_name("release.safetensors")
    command = [_BIN_DIRECTORY / "kau", "forget", model_path, "--out", release_path, "--threads", "2"]
    results = {}
    for depth_source, names in (("sketch", ["graph", "facts"]), ("holdout", list(triples_by_option))):
        keywords = {name: triples_by_option[name] for name in names}
        options = [argument for name in names for argument in command_options[name]]
        results[f"api_{depth_source}"] = _measure_median_seconds(
            partial(kau.forget, model, **keywords), _REQUEST_RUN_COUNT
        )
        results[f"command_{depth_source}"] = _time_command([*command, *options], _REQUEST_RUN_COUNT)
    return results


def _measure_median_seconds(function: Callable[[], object], run_count: int) -> float:
    return float(np.median(timeit.repeat(function, "gc.enable()", number=1, repeat=run_count)))


def _time_command(arguments: list[Path | str], run_count: int) -> float:
    return _measure_median_seconds(partial(subprocess.run, arguments, check=True, capture_output=True), run_count)


def measure_start_up() -> dict[str, float]:
    """Return the median duration of each start-up command, in seconds."""
    commands = {
        "kau --help": [_BIN_DIRECTORY / "kau", "--help"],
        "from kau import Model": [sys.executable, "-c", "from kau import Model"],
        "import pykeen.pipeline": [sys.executable, "-c", "import pykeen.pipeline"],
        "snakemake --dry-run": [
            _BIN_DIRECTORY / "snakemake",
            "--dry-run",
            "--config",
            "results=results/benchmarks/dry",
        ],
    }
    return {name: _time_command(arguments, _START_UP_RUN_COUNT) for name, arguments in commands.items()}
