"""The measurements of one model from which the audit's checks are computed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kau.auditing.dataset import AuditDataset
from kau.auditing.relearning import iterate_relearning
from kau.auditing.suites import UpdateScenario
from kau.graph.index import Triples, compute_endpoint_mask, select_incident_triples
from kau.graph.ranks import Ranks
from kau.model.model import Model
from kau.support.progress import track_progress
from kau.support.randomness import create_rng
from kau.training.evaluation import compute_ranks, create_queries


class SampleSizes(NamedTuple):
    """The maximum numbers of triples that are ranked."""

    forgotten: int
    others: int
    """Applies separately to the never-trained, test and retained triples."""


SMALL_SAMPLE = SampleSizes(6000, 3000)
"""The initial sample sizes, which are conclusive for most audits."""
LARGE_SAMPLE = SampleSizes(30_000, 20_000)
"""The sample sizes that a weakly trained model needs, because its drop in forget MRR is small."""


class Examination(NamedTuple):
    """One model's ranks, scores and norms. Ranks have `(triples, 2)` as their last two axes."""

    forgotten: Ranks
    """Ranks of the sampled forgotten triples before any update."""
    relearned: Ranks
    """Ranks of the same triples, with a leading axis in the order of `list_evaluation_points`."""
    forgotten_scores: NDArray[np.float32]
    unseen_scores: NDArray[np.float32]
    """Scores of the never-trained triples before any update."""
    unseen: Ranks
    """Ranks of the never-trained triples before and after the first scenario, which trains on them."""
    test: Ranks
    neighbours: Ranks
    """Ranks of retained triples that contain an involved entity."""
    lengths: NDArray[np.float32]
    """Norms of the involved entities' embeddings."""


def select_examined_triples(dataset: AuditDataset, sizes: SampleSizes) -> Triples:
    """Return the forgotten triples that `examine_model` ranks, in its order. The sample is the same for every model."""
    return _sample_triples(dataset.reported, sizes.forgotten)


def _sample_triples(triples: Triples, max_count: int) -> Triples:
    return triples if len(triples) <= max_count else create_rng(0, "examination").permutation(triples)[:max_count]


def examine_model(
    model: Model,
    original: Model,
    dataset: AuditDataset,
    suite: Sequence[UpdateScenario],
    seed: int,
    sizes: SampleSizes = LARGE_SAMPLE,
) -> Examination:
    """Measure `model` before and during each scenario of `suite`, which must not be empty. `model` is not modified.

    `original` provides the updates' training rate and reference norms. `seed` determines the updates, but not the
    sample of ranked triples.
    """
    involved = compute_endpoint_mask(dataset.forget, model.n_entities)
    neighbour_triples = select_incident_triples(dataset.retain, involved)
    samples = (
        select_examined_triples(dataset, sizes),
        *(
            _sample_triples(triples, sizes.others)
            for triples in (dataset.never_trained, dataset.test, neighbour_triples)
        ),
    )
    forget_queries, unseen_queries, test_queries, neighbour_queries = (
        create_queries(model, triples, dataset.filter) for triples in samples
    )
    relearned_ranks = []
    unseen_ranks = [compute_ranks(model, unseen_queries)]
    for scenario in track_progress(suite, "Updating"):
        for epoch, updated_model in iterate_relearning(model, dataset, scenario, seed, original):
            if epoch in scenario.evaluation_epochs:
                relearned_ranks.append(compute_ranks(updated_model, forget_queries))
        if len(unseen_ranks) == 1:
            unseen_ranks.append(compute_ranks(updated_model, unseen_queries))
    return Examination(
        forgotten=compute_ranks(model, forget_queries),
        relearned=np.array(relearned_ranks),
        forgotten_scores=model.score_triples(samples[0]).cpu().numpy(),
        unseen_scores=model.score_triples(samples[1]).cpu().numpy(),
        unseen=np.array(unseen_ranks),
        test=compute_ranks(model, test_queries),
        neighbours=compute_ranks(model, neighbour_queries),
        lengths=model.weights.entity.norm(dim=1).cpu().numpy()[involved],
    )
