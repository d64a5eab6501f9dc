"""Detection of earlier deletions that later training has undone."""

import numpy as np

from kau.deletion.ledger import Ledger
from kau.graph.index import Triples, deduplicate_triples
from kau.graph.queries import RankingFilter
from kau.graph.ranks import compute_reciprocal_ranks
from kau.model.model import Model
from kau.training.evaluation import compute_ranks, create_queries

_RECOVERED_FRACTION = 0.2
"""A request has recovered if its MRR has regained more than this fraction of its decrease."""
_MIN_Z_SCORE = 2.0
"""Number of standard errors by which the regained MRR must exceed `_RECOVERED_FRACTION` of the decrease."""
_MIN_STANDARD_DEVIATION = 0.25
"""Lower bound on the standard deviation of reciprocal ranks, which a request of a few triples underestimates."""


def find_recovered_triples(model: Model, retained: Triples, ledger: Ledger) -> Triples:
    """Return the distinct triples of the model's requests whose MRR has recovered since the deletion.

    Each request is tested as a whole, because a single rank is too noisy. `retained` is used to filter the ranks.
    """
    entries_by_id = {entry.id: entry for entry in ledger.entries}
    # A later request overrides an earlier one, so a measurement on this model overrides one on another copy.
    measurements = {
        triple: (request_index, before, after)
        for request_index, entry in enumerate(map(entries_by_id.get, model.history.requests))
        if entry is not None
        for triple, before, after in zip(entry.facts, entry.before, entry.after, strict=True)
    }
    triples = model.vocabulary.encode(list(measurements)).triples
    if not len(triples):
        return triples
    request_indices, before, after = np.array([measurements[triple] for triple in model.vocabulary.decode(triples)]).T
    rank_filter = RankingFilter(np.concatenate([retained, triples]), *model.vocabulary.sizes)
    current = compute_reciprocal_ranks(compute_ranks(model, create_queries(model, triples, rank_filter)))
    excess = current - after - _RECOVERED_FRACTION * (before - after)
    is_recovered = np.zeros(len(triples), bool)
    for request_index in np.unique(request_indices):
        request_mask = request_indices == request_index
        standard_error = max(excess[request_mask].std(), _MIN_STANDARD_DEVIATION) / np.sqrt(request_mask.sum())
        is_recovered[request_mask] = excess[request_mask].mean() > _MIN_Z_SCORE * standard_error
    return deduplicate_triples(triples[is_recovered])
