"""The benchmarks' graphs, and their models with the settings of `config/config.yaml`."""

from pathlib import Path

import yaml

from kau.backbones.base import get_backbone_class
from kau.engine.factory import ComputeConfig
from kau.graph.datasets import SPLIT_NAMES, DatasetSource, fetch_dataset
from kau.graph.generator import GeneratorConfig
from kau.graph.split import Split, split_files
from kau.model.model import Model
from kau.study.config import Config

CONFIG = Config.parse(yaml.safe_load((Path(__file__).parents[1] / "config/config.yaml").read_text()))
OUTPUT_DIRECTORY = Path("results/benchmarks")
GRAPHS = {
    "codex-s": CONFIG.sources["codex-s"],
    "fb15k-237": CONFIG.sources["fb15k-237"],
    "generated-codex-l": DatasetSource(generate=GeneratorConfig(entities=77_951, relations=69, triples=551_193)),
    "generated-1x": DatasetSource(generate=GeneratorConfig(entities=14_541, relations=237, triples=272_115)),
    "generated-10x": DatasetSource(generate=GeneratorConfig(entities=145_410, relations=237, triples=2_721_150)),
}


def get_split_path(graph: str) -> Path:
    """Return the path at which `load_split` caches the split of `graph`."""
    return OUTPUT_DIRECTORY / graph / "split.safetensors"


def load_split(graph: str) -> Split:
    """Return the split of `graph`, fetching and splitting the data set on first use."""
    directory = OUTPUT_DIRECTORY / graph
    split_path = get_split_path(graph)
    if not split_path.exists():
        fetch_dataset(graph, GRAPHS[graph], directory)
        split_files(*(directory / f"{part}.txt" for part in SPLIT_NAMES), CONFIG.split).save(split_path)
    return Split.load(split_path)


def create_untrained_model(split: Split, backbone: str) -> Model:
    """Return a randomly initialized model with the config's recipe for `backbone`."""
    recipe = CONFIG.models[backbone].resolve_recipe()
    return Model.initialize(get_backbone_class(backbone)(), split.vocabulary, recipe, 0, ComputeConfig())


def get_model_path(graph: str, backbone: str) -> Path:
    """Return the path at which the training case saves its model for the other cases."""
    return OUTPUT_DIRECTORY / graph / f"{backbone}.safetensors"
