"""The published GraphDPO with NTK projection."""

from typing import ClassVar

from kau.unlearning.methods.add_ons.graphdpo_ntk import GraphDpoNtk
from kau.unlearning.methods.graphdpo_published import GraphDpoPublished


class GraphDpoPublishedNtk(GraphDpoNtk, GraphDpoPublished):
    """Apply the defence of `GraphDpoNtk` to the forgetting term of `GraphDpoPublished`."""

    name: ClassVar[str] = "graphdpo_published_ntk"
