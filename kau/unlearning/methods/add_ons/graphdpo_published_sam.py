"""The published GraphDPO with sharpness-aware minimisation."""

from typing import ClassVar

from kau.unlearning.methods.add_ons.graphdpo_sam import GraphDpoSam
from kau.unlearning.methods.graphdpo_published import GraphDpoPublished


class GraphDpoPublishedSam(GraphDpoSam, GraphDpoPublished):
    """Apply the defence of `GraphDpoSam` to the forgetting term of `GraphDpoPublished`."""

    name: ClassVar[str] = "graphdpo_published_sam"
