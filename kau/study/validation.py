"""The config validation that needs torch: backbone options and method settings."""

from kau.backbones.base import get_backbone_class
from kau.losses.base import get_loss_class
from kau.study.config import Config
from kau.support.plugins import load_plugin
from kau.unlearning.methods.base import get_method_class


def validate_config(config: Config) -> None:
    """Load the plugins, and raise `KauError` for an invalid backbone option, loss, method setting or search value."""
    methods = {name for experiment in config.experiments.values() for name in experiment.methods or config.methods}
    for backbone in config.backbones:
        model = config.models[backbone]
        if model.plugin:
            load_plugin(model.plugin)
        get_backbone_class(model.backbone or backbone).parse(model.options, f"models.{backbone}.options")
        get_loss_class(model.resolve_recipe().loss)
    for name in sorted(methods):
        for backbone in config.backbones:
            method, plugin, space, _ = config.resolve_unlearner(name, backbone)
            if plugin:
                load_plugin(plugin)
            for overrides in [{}, *({key: value} for key, values in space.search.items() for value in values)]:
                get_method_class(method).parse(space.settings | overrides, f"unlearners.{name}")
