"""Generated graphs, with structure that an embedding can learn and with skewed degrees."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from kau.graph.index import Ids, Triples
from kau.support.config import BaseConfig
from kau.support.errors import KauError
from kau.support.randomness import create_rng

_TRAINING_TO_HELD_OUT_RATIO = 20
"""The number of training triples for each validation triple, and for each test triple."""
_RELATION_SKEW = 3
"""The exponent that concentrates a cluster's triples on a few relations."""
_TAIL_SKEW = 3
"""The exponent that concentrates tails on a cluster's lowest entity ids."""
_HEAD_SKEW = 1.7
"""The exponent that concentrates heads on the lowest entity ids."""
_NOISE_PROBABILITY = 0.05
"""The probability that a tail's cluster is uniformly random, instead of determined by the head and the relation."""
_MAX_SAMPLING_ROUNDS = 50
"""The number of attempts to sample enough distinct triples."""


class GeneratorConfig(BaseConfig):
    """A graph whose entities form a ring of clusters. A relation mostly links clusters at a fixed offset."""

    entities: int = Field(ge=10)
    relations: int = Field(ge=1)
    triples: int = Field(ge=20)
    """The number of training triples. The validation and test sets each have 5% of this number."""
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _validate_triple_count(self) -> Self:
        if self.triples < self.entities:
            raise ValueError("a generated graph needs at least as many triples as entities")
        return self


def generate_graph(config: GeneratorConfig) -> dict[str, Triples]:
    """Return distinct triples under the keys `train`, `valid` and `test`. Every entity has a training triple.

    Raises `KauError` if `config` has too few entities and relations for its number of triples.
    """
    rng = create_rng(config.seed, "graph")
    entity_count = config.entities
    cluster_count = max(2, round(np.sqrt(entity_count)))
    cluster_offsets = rng.integers(1, cluster_count, config.relations)

    def sample_skewed_ids(upper_bound: Ids | int, count: int, exponent: float) -> Ids:
        return (upper_bound * rng.random(count) ** exponent).astype(np.int64)

    def sample_triple_keys(heads: Ids) -> Ids:
        count = len(heads)
        # Each cluster has its own frequent relations, as an entity type does.
        relations = (
            heads % cluster_count + sample_skewed_ids(config.relations, count, _RELATION_SKEW)
        ) % config.relations
        tail_clusters = (heads + cluster_offsets[relations]) % cluster_count
        tail_clusters = np.where(
            rng.random(count) < _NOISE_PROBABILITY, rng.integers(0, cluster_count, count), tail_clusters
        )
        cluster_sizes = (entity_count - tail_clusters + cluster_count - 1) // cluster_count
        tails = tail_clusters + cluster_count * sample_skewed_ids(cluster_sizes, count, _TAIL_SKEW)
        return (relations * entity_count + heads) * entity_count + tails

    held_out_count = max(1, config.triples // _TRAINING_TO_HELD_OUT_RATIO)
    target_count = config.triples + 2 * held_out_count
    keys = sample_triple_keys(np.arange(entity_count))
    for _ in range(_MAX_SAMPLING_ROUNDS):
        keys = np.concatenate([keys, sample_triple_keys(sample_skewed_ids(entity_count, target_count, _HEAD_SKEW))])
        keys = keys[np.sort(np.unique(keys, return_index=True)[1])]
        if len(keys) >= target_count:
            break
    else:
        raise KauError(
            f"{entity_count} entities and {config.relations} relations are too few for {config.triples} triples"
        )
    keys = np.concatenate([keys[:entity_count], rng.permutation(keys[entity_count:target_count])])
    triples = np.stack(
        [keys // entity_count % entity_count, keys // (entity_count * entity_count), keys % entity_count], axis=1
    )
    train, valid, test = np.split(triples, [config.triples, config.triples + held_out_count])
    return {"train": rng.permutation(train), "valid": valid, "test": test}
