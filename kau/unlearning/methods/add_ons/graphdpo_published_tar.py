"""The published GraphDPO with TAR."""

from typing import ClassVar

from kau.unlearning.methods.add_ons.graphdpo_tar import GraphDpoTar
from kau.unlearning.methods.graphdpo_published import GraphDpoPublished


class GraphDpoPublishedTar(GraphDpoTar, GraphDpoPublished):
    """Apply the defence of `GraphDpoTar` to the forgetting term of `GraphDpoPublished`."""

    name: ClassVar[str] = "graphdpo_published_tar"
