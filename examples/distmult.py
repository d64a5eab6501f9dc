"""DistMult (Yang et al., ICLR 2015), as a backbone given only by its score."""

from kau import Backbone


class DistMult(Backbone):
    name = "distmult"

    def score(self, h, r, t):
        return -(h * r * t).sum(-1)  # A lower score means a more plausible triple.
