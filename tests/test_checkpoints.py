"""Interrupted computations resume from a checkpoint with bit-identical results."""

import numpy as np
import pytest
from conftest import BACKBONES, get_trained_model, has_same_weights

import kau
from kau.auditing.curves import measure_curves
from kau.auditing.grid import Grid
from kau.engine.factory import ComputeConfig
from kau.model.model import Model
from kau.support.checkpoints import CheckpointManager, CheckpointState
from kau.training.loop import train_model


class SimulatedKillError(Exception):
    pass


class InterruptingCheckpointManager(CheckpointManager):
    """Saves on the third call of `save_if_due`, and raises `SimulatedKillError` on the fourth."""

    call_count = 0

    def save_if_due(self, state):
        self.call_count += 1
        if self.call_count == 3:
            self._next_save_time = 0
            super().save_if_due(state)
        if self.call_count == 4:
            raise SimulatedKillError


class CountingCheckpointManager(CheckpointManager):
    call_count = 0

    def save_if_due(self, state):
        self.call_count += 1


@pytest.mark.parametrize(("backbone_name", "engine"), [*((name, "auto") for name in BACKBONES), ("transe", "torch")])
@pytest.mark.parametrize("constrained", [False, True])
def test_resumed_training_is_bit_identical(backbone_name, engine, constrained, split, tmp_path):
    def run_training(checkpoints):
        backbone = get_trained_model(backbone_name).backbone
        backbone = backbone.model_copy(update={"constrain_entities": constrained})
        recipe = kau.Recipe(loss="hinge", margin=1, learning_rate=0.01, decay=True, epochs=6, batch_size=256)
        model = Model.initialize(backbone, split.vocabulary, recipe, 0, ComputeConfig(engine=engine))
        return model, train_model(model, split.retain, 0, checkpoints)

    with pytest.raises(SimulatedKillError):
        run_training(InterruptingCheckpointManager(tmp_path / "model", "work"))
    resumed, losses = run_training(counting_manager := CountingCheckpointManager(tmp_path / "model", "work"))
    uninterrupted, expected_losses = run_training(None)
    assert counting_manager.call_count == 2
    assert has_same_weights(resumed, uninterrupted)
    assert losses == expected_losses


def test_resumed_grid_is_bit_identical(split, tmp_path):
    grid = Grid(never_trained=[1], neighbours=[1, 2], others=[0], rate=[1, 2, 3], epochs=2)
    arguments = get_trained_model("transe"), split, grid, grid.updates
    with pytest.raises(SimulatedKillError):
        measure_curves(*arguments, InterruptingCheckpointManager(tmp_path / "grid", "work"))
    resumed = measure_curves(*arguments, counting_manager := CountingCheckpointManager(tmp_path / "grid", "work"))
    assert counting_manager.call_count == 3
    assert [part.tobytes() for part in resumed] == [part.tobytes() for part in measure_curves(*arguments)]


def test_checkpoint_is_ignored_after_changed_settings_changed_inputs_or_corruption(tmp_path):
    (source := tmp_path / "input").write_text("a")
    checkpoints = CheckpointManager(tmp_path / "out", "work", [source], initial_delay_seconds=0)
    checkpoints.save_if_due(lambda: CheckpointState({"x": np.arange(500)}, {"n": 1}))
    assert CheckpointManager(tmp_path / "out", "work", [source]).load().values == {"n": 1}
    assert CheckpointManager(tmp_path / "out", "other work", [source]).load() is None
    source.write_text("b")
    assert CheckpointManager(tmp_path / "out", "work", [source]).load() is None
    checkpoints.path.write_bytes(checkpoints.path.read_bytes()[:-1] + b"\x01")
    assert checkpoints.load() is None
