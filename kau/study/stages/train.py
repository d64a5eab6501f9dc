"""Train the original, on K and F, or an oracle, on K."""

from pathlib import Path
from typing import Any

import numpy as np

from kau.backbones.base import get_backbone_class
from kau.engine.factory import ComputeConfig
from kau.graph.split import Split
from kau.model.model import Model
from kau.model.recipe import Recipe
from kau.study.timing import measure_time
from kau.support.checkpoints import CheckpointManager
from kau.support.files import write_json
from kau.training.loop import train_model


def run_stage(
    backbone: str,
    options: dict[str, Any],
    recipe: Recipe,
    with_forgotten: bool,
    seed: int,
    compute: ComputeConfig,
    split: Path,
    out: Path,
    out_record: Path,
    checkpoints: CheckpointManager,
) -> None:
    """Write the model to `out`, and its losses and timing to `out_record`. `with_forgotten` also trains on F."""
    data_split = Split.load(split)
    triples = np.concatenate([data_split.retain, data_split.forget]) if with_forgotten else data_split.retain
    completed_epochs = len(saved_state.values["losses"]) if (saved_state := checkpoints.load()) else 0
    with measure_time() as timing:
        model = Model.initialize(
            get_backbone_class(backbone).parse(options), data_split.vocabulary, recipe, seed, compute
        )
        losses = train_model(model, triples, seed, checkpoints)
    model.save(out)
    # A resumed run timed only the remaining epochs, so extrapolate to all epochs.
    timing |= {
        key: timing[key] * recipe.epochs / (recipe.epochs - completed_epochs) for key in ("seconds", "cpu_seconds")
    }
    write_json(out_record, {"seed": seed, "losses": losses, **timing})
