"""Splits, the generator and the indexes."""

import numpy as np
import pytest
from conftest import convert_to_set, create_vocabulary
from reference_models import GRAPH

from kau.graph.generator import GeneratorConfig, generate_graph
from kau.graph.index import GroupedIndices, KeySet
from kau.graph.split import Split, SplitConfig, split_graph


def test_default_split_matches_paper_sizes():
    train = np.stack([np.arange(272_115), *np.zeros((2, 272_115), np.int64)], axis=1)
    split = split_graph(create_vocabulary(1, 1), train, train[:0], train[:0], SplitConfig())
    parts = split.forget, split.never_trained, split.retain
    assert [len(part) for part in parts] == [27_211, 5_986, 238_918]
    assert len(np.unique(np.concatenate(parts)[:, 0])) == len(train)
    subsets = split.selection, split.report, split.forget_dev, split.retain_dev, split.retain_report
    assert [len(subset) for subset in subsets] == [500, 500, 3000, 3000, 10_000]
    assert convert_to_set(split.forget_full) == convert_to_set(split.forget) - convert_to_set(
        split.selection
    ) - convert_to_set(split.forget_dev)
    assert not convert_to_set(split.retain_dev) & convert_to_set(split.retain_report)


def test_split_round_trips_through_file(split, tmp_path):
    split.save(tmp_path / "split")
    loaded = Split.load(tmp_path / "split")
    assert loaded.vocabulary == split.vocabulary
    assert np.array_equal(loaded.probe, split.probe)
    assert np.array_equal(loaded.retain, split.retain)


def test_generated_graph_has_requested_size_distinct_triples_and_hubs():
    graph = generate_graph(GeneratorConfig(entities=3000, relations=20, triples=30_000))
    assert [len(part) for part in graph.values()] == [30_000, 1500, 1500]
    assert len(convert_to_set(np.concatenate(list(graph.values())))) == 33_000
    degrees = np.bincount(graph["train"][:, ::2].ravel())
    assert len(degrees) == 3000
    assert degrees.min() >= 1
    assert degrees.max() > 15 * np.median(degrees)
    assert set(graph["train"][:, 1]) == set(range(20))


def test_key_set_membership_matches_numpy(rng):
    keys, queries = rng.integers(0, 5000, 1000), rng.integers(0, 6000, (100, 50))
    assert np.array_equal(KeySet(keys).contains(queries), np.isin(queries, keys))
    assert not KeySet(keys[:0]).contains(queries).any()


def test_groups_sample_uniformly_without_replacement(rng):
    keys = rng.permutation(np.repeat([0, 1, 3], [10, 2, 4]))
    groups, counts = GroupedIndices(keys, 4, rng), np.zeros(len(keys))
    for _ in range(2000):
        indices = groups.sample_without_replacement(np.arange(4), 3, rng)
        assert keys[indices].tolist() == [0, 0, 0, 1, 1, 3, 3, 3]
        assert len(set(indices)) == 8
        counts[indices] += 1
    assert np.allclose(counts / 2000, np.array([0.3, 1, 0, 0.75])[keys], atol=0.04)


@pytest.mark.parametrize("request_kind", ["entities", "hubs"])
def test_entity_request_removes_all_incident_triples(request_kind):
    split = split_graph(create_vocabulary(600, 8), **GRAPH, settings=SplitConfig(request=request_kind))
    removed_entities = np.setdiff1d(split.forget[:, ::2], np.concatenate([split.retain, split.never_trained])[:, ::2])
    assert len(split.forget) >= 900
    assert np.isin(split.forget[:, ::2], removed_entities).any(axis=1).all()
    assert (np.bincount(GRAPH["train"][:, ::2].ravel()).argmax() in removed_entities) or request_kind == "entities"
