"""KAU followed by overshoot's fine-tuning, which separates that fine-tuning's effect from the rest of overshoot."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from kau.unlearning.methods.base import Run
from kau.unlearning.methods.kau import Kau
from kau.unlearning.methods.overshoot import Overshoot
from kau.unlearning.runner import run_epochs


class KauFineTuned(Kau):
    """Run KAU for `kau_epochs` epochs, then the last fine-tuning of `Overshoot` with its default settings."""

    name: ClassVar[str] = "kau_fine_tuned"

    epochs: int = Field(1, ge=1, le=1)
    kau_epochs: int = Field(6, ge=1)
    """KAU's epochs before the fine-tuning."""

    def edit(self, run: Run) -> Iterator[int]:
        kau_run = replace(run)
        overshoot = Overshoot()
        step_count = run_epochs(super().edit(kau_run), kau_run, self.kau_epochs)
        fine_tune = overshoot.create_fine_tuner(run, is_small_request=False)
        for _ in range(overshoot.passes):
            fine_tune()
        yield step_count
