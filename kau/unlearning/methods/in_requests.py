"""Another method, applied to F as a sequence of small requests. Pooling the requests makes their Leak measurable."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from kau.unlearning.methods.base import Method, Run, get_method_class
from kau.unlearning.methods.overshoot import Overshoot
from kau.unlearning.request import Request
from kau.unlearning.runner import run_epochs


class InRequests(Method):
    """Shuffle F, split it into requests, and run `method` on each. Pending requests count as retained triples."""

    name: ClassVar[str] = "in_requests"

    epochs: int = Field(1, ge=1, le=1)
    size: int = Field(100, ge=1)
    """Maximum number of triples in a request."""
    method: str = Overshoot.name
    each: dict[str, Any] = {}
    """The settings of `method`."""

    @model_validator(mode="after")
    def _validate_inner_method(self) -> Self:
        self._create_inner_method()
        return self

    def _create_inner_method(self) -> Method:
        return get_method_class(self.method).parse(self.each, "each")

    def scale_hyperparameters(self, factor: float) -> Self:
        return self.model_copy(update={"each": self._create_inner_method().scale_hyperparameters(factor).model_dump()})

    def edit(self, run: Run) -> Iterator[int]:
        inner_method = self._create_inner_method()
        forget_triples = run.rng.permutation(run.request.forget)
        step_count = 0
        pending_batches = np.array_split(forget_triples, math.ceil(len(forget_triples) / self.size))
        while pending_batches:
            triples = pending_batches.pop()
            request = Request(
                run.model.copy(), triples, np.concatenate([run.request.retain, *pending_batches]), triples, triples[:0]
            )
            inner_run = Run(request, run.model, run.rng)
            step_count += run_epochs(inner_method.edit(inner_run), inner_run, inner_method.epochs)
        yield step_count
