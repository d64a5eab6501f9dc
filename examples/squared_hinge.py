"""An example loss: the margin ranking loss, squared."""

from kau import Loss


class SquaredHinge(Loss):
    name = "squared_hinge"

    def compute_loss(self, positive_scores, negative_scores):
        return (self.margin + positive_scores[:, None] - negative_scores).relu().square().mean(1)
