"""An example method, which raises each forgotten triple's score above the lowest of a few negative samples."""

from kau.training.loop import corruptions
from kau.unlearning.methods.base import GradientMethod


class Demote(GradientMethod):
    name = "demote"

    rivals: int = 10  # A setting, which tuning can search.

    def objective(self, run):
        def compute_loss(weights, batch):
            triples = run.request.forget_edges[batch]
            negatives = corruptions(run.model, triples, run.rng, self.rivals)
            scores = run.model.engine.score(weights, triples, negatives)
            return (scores[:, 1:].amin(1).detach() - scores[:, 0]).relu().mean()

        return compute_loss
