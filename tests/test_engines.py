"""Equivalence of the fused engine and the reference torch engine."""

import numpy as np
import pytest
import torch
from conftest import BACKBONES

from kau.backbones.base import Weights, get_backbone_class
from kau.engine.factory import ComputeConfig
from kau.engine.fused.engine import FusedEngine
from kau.engine.fused.moments import MAX_PENDING_STEPS
from kau.engine.optimizer import Batch, TrainableParameters
from kau.engine.torch.engine import TorchEngine
from kau.graph.queries import RankingFilter
from kau.losses.base import get_loss_class

ENTITY_COUNT = 150
RELATION_COUNT = 6
DEFAULT_LOSS = get_loss_class("mean_hinge")(margin=8)
OPTIONS = [
    *((name, {"dim": dim}) for name in BACKBONES for dim in (5, 16, 37, 200)),
    ("transe", {"dim": 19, "distance": "l2", "entity_norm": 0, "normalise_relations": False}),
    ("transe", {"dim": 19, "distance": "l2_squared", "entity_norm": 1}),
    ("transh", {"dim": 19, "distance": "l2", "normalise_entities": False, "normalise_normal": False}),
    ("transh", {"dim": 19, "distance": "l2_squared", "normalise_normal": False, "normalise_relations": False}),
    ("rotate", {"dim": 19, "distance": "l2", "phase_range": np.pi}),
]
parametrize_backbones = pytest.mark.parametrize(("name", "options"), OPTIONS, ids=str)


def create_case(name, options, triple_count=300):
    rng = np.random.default_rng(1)
    backbone = get_backbone_class(name)(**options)
    triples = np.stack(
        [rng.integers(0, size, triple_count) for size in (ENTITY_COUNT, RELATION_COUNT, ENTITY_COUNT)], axis=1
    )
    triples[0, 2] = triples[0, 0]
    engines = FusedEngine(backbone), TorchEngine(backbone)
    return (
        engines,
        backbone.initial(ENTITY_COUNT, RELATION_COUNT, rng),
        triples,
        rng.integers(0, 2 * ENTITY_COUNT, (triple_count, 4)),
    )


def compute_relative_error(actual, expected):
    return ((actual - expected).norm() / expected.norm()).item()


def test_fused_engine_is_default_only_for_built_in_backbones():
    class DoubledTransE(get_backbone_class("transe")):
        def score(self, h, r, t):
            return 2 * super().score(h, r, t)

    assert all(isinstance(ComputeConfig().create_engine(get_backbone_class(name)()), FusedEngine) for name in BACKBONES)
    assert isinstance(ComputeConfig().create_engine(get_backbone_class("distmult")()), TorchEngine)
    assert isinstance(ComputeConfig().create_engine(DoubledTransE()), TorchEngine)


@parametrize_backbones
@pytest.mark.parametrize("has_negatives", [False, True])
def test_fused_scores_and_gradients_match_torch(name, options, has_negatives):
    engines, weights, triples, negatives = create_case(name, options)
    score_gradients = torch.randn(len(triples), 5).relu() if has_negatives else torch.randn(len(triples))
    results = []
    for engine in engines:
        leaf_weights = Weights(*(matrix.clone().requires_grad_() for matrix in weights))
        scores = engine.score(leaf_weights, triples, negatives if has_negatives else None)
        results.append([scores, *torch.autograd.grad((scores * score_gradients).sum(), leaf_weights)])
    assert all(compute_relative_error(*pair) < 1e-5 for pair in zip(*results, strict=True))


def test_fused_gradient_matches_torch_across_multiple_passes():
    engines, weights, triples, _ = create_case("transe", {"dim": 5, "distance": "l2"}, triple_count=40_000)
    weights.entity.requires_grad_()
    gradients = [torch.autograd.grad(engine.score(weights, triples).sum(), weights.entity)[0] for engine in engines]
    assert compute_relative_error(*gradients) < 1e-4


@parametrize_backbones
def test_fused_jacobian_matches_torch(name, options):
    engines, weights, triples, _ = create_case(name, options)
    fused, reference = (engine.compute_jacobian(weights, triples, triples[:, ::2] % 3 > 0) for engine in engines)
    cotangent, tangent = torch.randn(len(triples)), torch.randn_like(weights.entity)
    assert compute_relative_error(fused.scores, reference.scores) < 1e-6
    assert compute_relative_error(fused.squared_norms, reference.squared_norms) < 1e-5
    # The fused engine quantizes the Jacobian to bytes.
    assert compute_relative_error(fused.compute_jvp(tangent), reference.compute_jvp(tangent)) < 1e-2
    assert compute_relative_error(fused.compute_vjp(cotangent), reference.compute_vjp(cotangent)) < 1e-2
    assert compute_relative_error(fused.multiply_gram(cotangent), reference.multiply_gram(cotangent)) < 1e-2
    assert (
        compute_relative_error(fused.multiply_gram(cotangent), fused.compute_jvp(fused.compute_vjp(cotangent))) < 1e-6
    )
    assert not fused.compute_vjp(cotangent)[::3].any()


@parametrize_backbones
@pytest.mark.parametrize("reciprocal", [False, True])
def test_fused_ranks_match_scores_exactly(name, options, reciprocal):
    (fused, reference), weights, triples, _ = create_case(name, options, triple_count=400)
    triples[:, 1] %= RELATION_COUNT // 2
    queries = RankingFilter(triples, ENTITY_COUNT, RELATION_COUNT // 2).create_queries(triples, reciprocal)
    ranks = fused.compute_ranks(weights, queries)

    query_triples = np.stack([queries.anchor, queries.relation, queries.anchor], axis=1)
    scores = fused.score(weights, query_triples, 2 * np.arange(ENTITY_COUNT) + queries.side[:, None])[:, 1:].numpy()
    for i, row in enumerate(scores):
        candidate_scores = np.delete(row, queries.answers[queries.start[i] : queries.stop[i]])
        assert (
            ranks[i]
            == 1
            + (candidate_scores < row[queries.target[i]]).sum()
            + (candidate_scores == row[queries.target[i]]).sum() / 2
        )
    # Torch sums in another order, so two nearly equal scores may swap ranks.
    difference = np.abs(ranks - reference.compute_ranks(weights, queries))
    assert difference.max() <= 1
    assert (difference > 0).mean() < 0.005


@pytest.mark.parametrize("name", ["transe", "rotate"])
def test_fused_ranks_match_torch_outside_quantization_range(name):
    options = {"dim": 16, "entity_norm": 0} if name == "transe" else {"dim": 16}
    engines, weights, triples, _ = create_case(name, options)
    weights.entity[::7] *= 1000
    weights.entity[3] = 0
    fused, reference = (
        engine.compute_ranks(
            weights, RankingFilter(triples, ENTITY_COUNT, RELATION_COUNT).create_queries(triples[:5], False)
        )
        for engine in engines
    )
    assert fused.tolist() == reference.tolist()


LOSSES = [
    get_loss_class("mean_hinge")(margin=0.1),
    get_loss_class("hinge")(margin=0.1),
    get_loss_class("self_adversarial")(margin=1, temperature=2),
    get_loss_class("self_adversarial")(margin=1, temperature=5, cutoff=0.3),
]


@pytest.mark.parametrize("name", BACKBONES)
@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: loss.name)
@pytest.mark.parametrize(
    "trainable",
    [
        TrainableParameters(),
        TrainableParameters(np.arange(ENTITY_COUNT) % 2 == 0, relations=False, preserve_norms=True),
    ],
)
def test_lazy_adam_matches_dense_adam_within_two_percent(name, loss, trainable):
    """Most embeddings get no gradient in most steps. The distance is smooth so that rounding is not amplified."""
    engines, initial_weights, triples, negatives = create_case(name, {"dim": 21, "distance": "l2"})
    batches = [Batch(triples[i : i + 5], negatives[i : i + 5]) for i in range(1, 296, 5)]
    gradient = Weights(*(torch.randn_like(matrix) * 1e-2 for matrix in initial_weights))
    displacements, losses = [], []
    for engine in engines:
        weights = initial_weights.clone()
        optimizer = engine.create_optimizer(weights, trainable)
        losses.append(optimizer.train_batches(batches, loss, 1e-4))
        optimizer.apply_gradients(gradient, 3e-4)
        optimizer.train_batches(batches[:9], loss, 2e-4)
        displacements.append(
            torch.cat([(after - before).flatten() for after, before in zip(weights, initial_weights, strict=True)])
        )
        if trainable.preserve_norms:
            assert torch.equal(weights.entity[1::2], initial_weights.entity[1::2])
            assert torch.equal(weights.relation, initial_weights.relation)
            assert compute_relative_error(weights.entity.norm(dim=1), initial_weights.entity.norm(dim=1)) < 1e-6
    assert compute_relative_error(*displacements) < 2e-2
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_torch_engine_optimizer_matches_torch_adam():
    (_, engine), initial_weights, triples, negatives = create_case("transe", {"dim": 8})
    weights = initial_weights.clone()
    reference = Weights(*(matrix.clone().requires_grad_() for matrix in initial_weights))
    engine.create_optimizer(weights, TrainableParameters()).train_batches(
        [Batch(triples, negatives)] * 3, DEFAULT_LOSS, 1e-3
    )
    optimizer = torch.optim.Adam(reference, 1e-3)
    for _ in range(3):
        optimizer.zero_grad()
        DEFAULT_LOSS(engine.score(reference, triples, negatives)).mean().backward()
        optimizer.step()
    assert (
        compute_relative_error(weights.entity - initial_weights.entity, reference.entity - initial_weights.entity)
        < 1e-4
    )


def test_pass_longer_than_horizon_matches_short_passes():
    (engine, _), initial_weights, triples, negatives = create_case("transe", {"dim": 8, "distance": "l2_squared"})
    batches = [Batch(triples[i % 299 + 1, None], negatives[i % 299 + 1, None]) for i in range(MAX_PENDING_STEPS + 200)]
    single_pass_weights, multi_pass_weights = initial_weights.clone(), initial_weights.clone()
    engine.create_optimizer(single_pass_weights, TrainableParameters()).train_batches(batches, DEFAULT_LOSS, 1e-5)
    optimizer = engine.create_optimizer(multi_pass_weights, TrainableParameters())
    for i in range(0, len(batches), 500):
        optimizer.train_batches(batches[i : i + 500], DEFAULT_LOSS, 1e-5)
    assert (
        compute_relative_error(
            single_pass_weights.entity - initial_weights.entity, multi_pass_weights.entity - initial_weights.entity
        )
        < 1e-3
    )


@pytest.mark.parametrize("invalid_triple", [[ENTITY_COUNT, 0, 0], [0, RELATION_COUNT, 0], [0, 0, -1]])
def test_out_of_range_id_raises_index_error(invalid_triple):
    (engine, _), weights, triples, _ = create_case("transe", {"dim": 8})
    with pytest.raises(IndexError):
        engine.score(weights, np.array([invalid_triple]))
    with pytest.raises(IndexError):
        engine.score(weights, triples[:1], np.array([[2 * ENTITY_COUNT]]))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", BACKBONES)
def test_gpu_results_match_cpu(name):
    (_, engine), weights, triples, negatives = create_case(name, {"dim": 37})
    queries = RankingFilter(triples, ENTITY_COUNT, RELATION_COUNT).create_queries(triples, False)
    gpu_weights = weights.to("cuda")
    assert (
        compute_relative_error(
            engine.score(gpu_weights, triples, negatives).cpu(), engine.score(weights, triples, negatives)
        )
        < 1e-5
    )
    assert np.abs(engine.compute_ranks(gpu_weights, queries) - engine.compute_ranks(weights, queries)).max() <= 1
