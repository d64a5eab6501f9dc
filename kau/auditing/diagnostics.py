"""Which embeddings cause recovery, and how well KAU's response predicts it."""

from dataclasses import replace

import numpy as np
import torch

from kau.auditing.metrics import Values
from kau.backbones.base import Weights
from kau.graph.index import Mask, Triples
from kau.model.model import Model
from kau.unlearning.methods.base import Run
from kau.unlearning.methods.kau import Kau
from kau.unlearning.request import Request
from kau.unlearning.update_sampler import UpdateSampler

_DEFAULT_SAMPLE_COUNT = 8
"""Number of update samples over which a prediction is averaged."""


def create_transplanted_models(release: Model, updated_model: Model, involved: Mask) -> dict[str, Model]:
    """Return variants of `release`, each with one group of embeddings taken from `updated_model`.

    The keys are `involved` (the entities of that mask), `others` (the remaining entities) and `relations`.
    """
    entity, relation = release.weights
    updated_weights = updated_model.weights
    is_involved = torch.as_tensor(involved, device=entity.device)[:, None]
    weights_by_group = {
        "involved": Weights(torch.where(is_involved, updated_weights.entity, entity), relation),
        "others": Weights(torch.where(is_involved, entity, updated_weights.entity), relation),
        "relations": Weights(entity, updated_weights.relation),
    }
    return {name: replace(release, weights=weights) for name, weights in weights_by_group.items()}


@torch.no_grad()
def measure_recovery(release: Model, updated_model: Model, triples: Triples) -> Values:
    """Return each triple's score decrease from `release` to `updated_model`, averaged over its directions."""
    directed_triples = release.to_directed(triples)
    return (
        release.average_directions(release.score(directed_triples) - updated_model.score(directed_triples))
        .double()
        .cpu()
        .numpy()
    )


@torch.no_grad()
def predict_recovery(
    method: Kau,
    request: Request,
    release: Model,
    triples: Triples,
    rng: np.random.Generator,
    sample_count: int = _DEFAULT_SAMPLE_COUNT,
) -> Values:
    """Return each triple's predicted score decrease `s − s̃` at `release`, without access to the real update.

    It is averaged over the triple's directions and over `draws` update samples.
    """
    run = Run(request, release, rng)
    sampler = UpdateSampler(request, rng)
    directed_triples = release.to_directed(triples)
    sampler.rebuild_pool(release, method.pool, method.partners)
    anticipated_scores = [
        method.anticipated(run, release.weights, method.draw(sampler, directed_triples), directed_triples)
        for _ in range(sample_count)
    ]
    return (
        release.average_directions(release.score(directed_triples) - torch.stack(anticipated_scores).mean(0))
        .double()
        .cpu()
        .numpy()
    )
