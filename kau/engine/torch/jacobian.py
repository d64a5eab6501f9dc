"""The score Jacobian, computed with autograd."""

import numpy as np
import torch
from torch import Tensor

from kau.backbones.base import Backbone, Weights
from kau.engine.base import ScoreJacobian
from kau.graph.index import Mask, Triples


class DenseJacobian(ScoreJacobian):
    """Stores two vectors per directed triple: the score's gradient with respect to its head and to its tail."""

    def __init__(self, backbone: Backbone, weights: Weights, directed_triples: Triples, endpoint_mask: Mask) -> None:
        device = weights.entity.device
        super().__init__(directed_triples, device)
        ids = torch.as_tensor(np.ascontiguousarray(directed_triples), device=device)
        self._endpoints = ids[:, ::2]
        self._shape = weights.entity.shape
        embeddings = weights.entity.detach()[self._endpoints].requires_grad_()
        with torch.enable_grad():
            scores = backbone.score(embeddings[:, 0], weights.relation.detach()[ids[:, 1]], embeddings[:, 1])
            (gradient,) = torch.autograd.grad(scores.sum(), embeddings)
        self._gradients = gradient * torch.as_tensor(endpoint_mask, device=device)[..., None]
        self.scores = scores.detach()
        self.squared_norms = self._gradients.square().sum(-1)

    def compute_jvp(self, entity_vectors: Tensor) -> Tensor:
        return (self._gradients * entity_vectors[self._endpoints]).sum((1, 2))

    def compute_vjp(self, coefficients: Tensor) -> Tensor:
        weighted_gradients = (self._gradients * coefficients[:, None, None]).flatten(0, 1)
        return self._gradients.new_zeros(self._shape).index_add_(0, self._endpoints.flatten(), weighted_gradients)
