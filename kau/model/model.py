"""A knowledge-graph embedding model: its weights, vocabulary, recipe and history."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from kau.backbones.base import Backbone, Weights, get_backbone_class
from kau.engine.base import Engine
from kau.engine.counting import attach_counter
from kau.engine.factory import ComputeConfig, set_threads
from kau.engine.optimizer import Algorithm, Optimizer, TrainableParameters
from kau.graph.index import Ids, Triples, add_reciprocals
from kau.graph.vocabulary import Vocabulary
from kau.losses.base import Loss, get_loss_class
from kau.model.file import StoredModel, read_model, serialize_model
from kau.model.history import History
from kau.model.recipe import Recipe
from kau.sampling.uniform import UniformSampler
from kau.support.errors import KauError
from kau.support.files import FileContent, StrPath, write_files
from kau.support.randomness import create_rng

# torch's default thread count ignores a cgroup's CPU quota.
set_threads(torch.get_num_threads())


@dataclass(eq=False)
class Model:
    """A knowledge-graph embedding model. A lower score means a more plausible triple.

    Attributes:
        backbone: The score function and its options.
        vocabulary: The entity and relation labels, in the order of their ids.
        recipe: The training settings, which later training also uses.
        weights: The embedding matrices `entity` and `relation`. With reciprocals, relation row
            `r + len(vocabulary.relations)` is the inverse of row `r`.
        compute: The device and the engine to compute with. It is not saved.
        history: The model's provenance, including the ids of its deletion requests and updates.
    """

    backbone: Backbone
    vocabulary: Vocabulary = field(repr=False)
    recipe: Recipe
    weights: Weights = field(repr=False)
    compute: ComputeConfig = field(default_factory=ComputeConfig)
    history: History = field(default_factory=History)

    @classmethod
    def initialize(
        cls, backbone: Backbone, vocabulary: Vocabulary, recipe: Recipe, seed: int, compute: ComputeConfig
    ) -> Self:
        """Return an untrained model whose random weights are determined by `seed`."""
        entity_count, relation_count = vocabulary.sizes
        weights = backbone.initial(
            entity_count, relation_count * (1 + backbone.reciprocal), create_rng(seed, "initial")
        )
        if backbone.constrain_entities:
            weights = weights._replace(entity=torch.nn.functional.normalize(weights.entity))
        return cls(backbone, vocabulary, recipe, weights.clone().to(compute.get_checked_device()), compute)

    @cached_property
    def engine(self) -> Engine:
        """The engine for this backbone and device, created on first use."""
        return self.compute.create_engine(self.backbone)

    @property
    def n_entities(self) -> int:
        """The number of entities in the vocabulary."""
        return len(self.vocabulary.entities)

    @property
    def scale(self) -> float:
        """The root mean square coordinate of an entity embedding of median norm. Relative step sizes multiply it."""
        return float(self.weights.entity.detach().norm(dim=1).median()) / math.sqrt(self.weights.entity.shape[1])

    def to_directed(self, triples: Triples) -> Triples:
        """Return `triples`, followed by their inverses in the same order if the backbone has reciprocals."""
        return add_reciprocals(triples, len(self.vocabulary.relations)) if self.backbone.reciprocal else triples

    def average_directions(self, values: Tensor) -> Tensor:
        """Reduce one value for each row of `to_directed(triples)` to the mean for each of the `triples`."""
        return values.view(1 + self.backbone.reciprocal, len(values) // (1 + self.backbone.reciprocal)).mean(0)

    def score_triples(self, triples: Triples) -> Tensor:
        """Return the scores of `triples`, with shape `(n,)`, averaged over both directions if there are reciprocals."""
        return self.average_directions(self.score(self.to_directed(triples)))

    def score(self, triples: Triples, negatives: Ids | None = None) -> Tensor:
        """Return the differentiable scores of directed `triples`.

        The shape is `(n,)`, or `(n, 1 + k)` with `k` `negatives` for each triple, whose own score is in column 0.
        """
        return self.engine.score(self.weights, triples, negatives)

    @property
    def loss(self) -> Loss:
        """The recipe's loss. Raises `KauError` if the plugin that defines it is not loaded."""
        return get_loss_class(self.recipe.loss)(self.recipe.margin, self.recipe.temperature, self.recipe.cutoff)

    def create_sampler(self, negative_count: int | None = None) -> UniformSampler:
        """Return the recipe's negative sampler, with `negative_count` samples for each triple if that is given."""
        tails_only = self.recipe.corrupt == "answer" and self.backbone.reciprocal
        return UniformSampler(self.n_entities, negative_count or self.recipe.corruptions, tails_only)

    def create_optimizer(
        self, trainable: TrainableParameters | None = None, algorithm: Algorithm = "adam"
    ) -> Optimizer:
        """Return an optimizer that changes this model in place and keeps the backbone's norm constraint."""
        trainable = trainable or TrainableParameters()
        trainable = trainable._replace(preserve_norms=trainable.preserve_norms or self.backbone.constrain_entities)
        return attach_counter(self.engine.create_optimizer(self.weights, trainable, algorithm))

    def copy(self) -> Self:
        """Return a model with its own copy of the weights."""
        return replace(self, weights=self.weights.clone())

    def serialize(self) -> bytes:
        """Return the content of the model file. Raises `KauError` if the backbone's class is not registered."""
        self.backbone.check_registered()
        entity, relation = (matrix.detach().cpu().numpy() for matrix in self.weights)
        configuration = {
            "backbone": self.backbone.name,
            "options": self.backbone.model_dump(),
            "recipe": self.recipe.model_dump(),
        }
        return serialize_model(StoredModel(entity, relation, self.vocabulary, self.history, configuration))

    def save(self, path: StrPath) -> None:
        """Write the model file atomically, replacing any file at `path`. Raises `KauError` as `serialize` does."""
        write_files([FileContent(path, self.serialize())])

    @classmethod
    def load(cls, path: StrPath, compute: ComputeConfig = ComputeConfig()) -> Self:  # noqa: B008
        """Read a model file onto the device of `compute`.

        Raises `KauError` if the file is missing, damaged or not a model, its backbone's plugin is not loaded, or the
        device is unavailable.
        """
        entity, relation, vocabulary, history, configuration = read_model(path)
        try:
            backbone_class = get_backbone_class(configuration["backbone"])
        except KauError as error:
            raise KauError(f"{path}: {error}. If the backbone is your own, load its plugin first") from None
        weights = Weights(torch.from_numpy(entity), torch.from_numpy(relation))
        return cls(
            backbone_class.parse(configuration["options"], str(path)),
            vocabulary,
            Recipe.parse(configuration["recipe"], str(path)),
            weights.clone().to(compute.get_checked_device()),
            compute,
            history,
        )
