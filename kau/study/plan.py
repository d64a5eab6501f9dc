"""The experiment plan: the path and the inputs of each result. This module does not import torch.

A `wildcards` argument has an attribute for each name in braces in the path patterns. An `Arm` can serve as one.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kau.graph.datasets import SPLIT_NAMES
from kau.study.catalog import FIGURES, INSPECTION_FILES, MEASUREMENT_FILES, TABLES, VERDICT_FILES, Output
from kau.study.config import NAME, Config, Variation
from kau.support.errors import KauError, describe_unknown

_TRAINED_PATTERN = r"original|oracle-\d+"
_TARGET_PATTERN = r"[\d.]+"
WILDCARD_CONSTRAINTS = {
    **dict.fromkeys(("dataset", "backbone", "recipe", "method", "grid", "experiment"), NAME),
    "trained": _TRAINED_PATTERN,
    "arm": f"{_TRAINED_PATTERN}|{NAME}/depth-{_TARGET_PATTERN}",
    "release": rf"{_TRAINED_PATTERN}|{NAME}/depth-{_TARGET_PATTERN}/seed-\d+",
    "target": _TARGET_PATTERN,
    **dict.fromkeys(("seed", "split_seed", "training_seed", "neighbours"), r"\d+"),
    "loss": r"\w+",
    "n_seeds": r"\d+",
    "inspection": "|".join(dict.fromkeys(INSPECTION_FILES.values())),
    "kind": "grid|outside",
    "finding": "|".join(INSPECTION_FILES),
    "table": "|".join(TABLES),
    "figure": "|".join(FIGURES),
}


class Arm(NamedTuple):
    """One row of an experiment: a method's releases on one data set and backbone."""

    dataset: str
    backbone: str
    recipe: str
    method: str
    """A method's name, or `original`, `oracle`, or `oracle-2` for the second oracle."""
    target: float | None
    arm: str
    """The arm's directory, relative to `Plan.setting_directory`."""
    grid: str
    n_seeds: int
    split_seed: int
    training_seed: int
    labels: dict[str, str]
    """The `assumption` and the `variation`, in an experiment that has variations."""


class Plan:
    """The path patterns and the input functions of the workflow's rules, for one config."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        """Parse the config `values`. Raise `KauError` if they are invalid or lack a required experiment."""
        self.config = config = Config.parse(values)
        for output in (*TABLES.values(), *FIGURES.values()):
            for name in set(output.experiments) - set(config.experiments):
                raise KauError(f"experiments: {name!r} is missing")
        self.experiments = config.only or list(config.experiments)
        self.tables, self.figures = (
            [name for name, output in outputs.items() if output.is_available(self.experiments)]
            for outputs in (TABLES, FIGURES)
        )
        self.root = root = config.results.rstrip("/")
        self.data = f"{root}/data/{{dataset}}"
        split_directory = f"{root}/runs/{{dataset}}/split-{{split_seed}}/forget-{config.split.forget:g}"
        split_directory += "" if config.split.request == "facts" else f"-{config.split.request}"
        self.split = f"{split_directory}/split.safetensors"
        self.setting_directory = f"{split_directory}/{{backbone}}/{{recipe}}/train-{{training_seed}}"
        self.original = f"{self.setting_directory}/original"
        self.oracles = [
            f"{self.setting_directory}/oracle-{seed}" for seed in ("{training_seed}", *config.oracle_seeds[1:])
        ]
        self.audit = f"{self.setting_directory}/{{arm}}/audit-{{grid}}-{{n_seeds}}.safetensors"
        self.inspection = f"{self.setting_directory}/{{arm}}/{{inspection}}-{{grid}}-{{n_seeds}}.json"
        self.calibration = f"{self.setting_directory}/calibration/neighbours-{{neighbours}}.json"
        self.measurement_directory = f"{root}/measurements/{{experiment}}"

    def get_triples_files(self, wildcards: Any) -> dict[str, str]:
        """Return the paths of the data set's train, valid and test files, keyed by part."""
        source = self.get_entry("dataset", wildcards.dataset, self.config.sources)
        directory = source.folder or self.data.format(dataset=wildcards.dataset)
        return {part: f"{directory}/{part}.txt" for part in SPLIT_NAMES}

    def list_arms(self, experiment: str) -> list[Arm]:
        """Return an arm for each data set, backbone, variation, method and target depth of `experiment`."""
        config = self.config
        experiment_config = self.get_entry("experiment", experiment, self.config.experiments)
        variations = {label: variation for label, variation in experiment_config.variations.items() if variation}
        variations = variations or {"": Variation()}
        return [
            Arm(
                dataset=dataset,
                backbone=backbone,
                recipe=config.models[backbone].recipe + (f".{experiment}.{label}" if variation.training else ""),
                method=method,
                target=target,
                arm=directory,
                grid=variation.grid or experiment_config.grid or "",
                n_seeds=n_seeds,
                split_seed=config.split.seed + variation.split_seed_offset,
                training_seed=config.oracle_seeds[0] + variation.training_seed_offset,
                labels={"assumption": variation.assumption, "variation": label} if label else {},
            )
            for dataset in config.datasets[: experiment_config.n_datasets]
            for backbone in config.backbones[: experiment_config.n_backbones]
            for label, variation in variations.items()
            for method, target, directory, n_seeds in self._list_rows(experiment, variation)
        ]

    def _list_rows(self, experiment: str, variation: Variation) -> list[tuple[str, float | None, str, int]]:
        """Return the method, target, directory and seed count of each arm on one backbone."""
        config = self.config
        experiment_config = self.config.experiments[experiment]
        rows: list[tuple[str, float | None, str, int]] = []
        if experiment == "main":
            oracles = zip(("oracle", "oracle-2"), config.oracle_seeds, strict=False)
            rows += [("original", None, "original", 1), *((name, None, f"oracle-{seed}", 1) for name, seed in oracles)]
        if experiment_config.examination and not experiment_config.grid:
            rows += [("oracle", None, f"oracle-{self.get_oracle_seeds(experiment)[-1]}", 1)]
        seed_count = len(config.seeds[: experiment_config.n_seeds])
        targets = [variation.target] if variation.target else experiment_config.targets
        for method in experiment_config.methods or config.methods:
            rows += [(method, target, f"{method}/depth-{target:g}", seed_count) for target in targets]
        return rows

    def list_calibrations(self) -> list[dict[str, Any]]:
        """Return the wildcards of each `calibrate` job."""
        config = self.config
        experiment_config = self.config.experiments["calibration"]
        return [
            {"dataset": dataset, "backbone": name, "recipe": config.models[name].recipe, "neighbours": neighbours}
            | {"split_seed": config.split.seed, "training_seed": config.oracle_seeds[0]}
            for dataset in config.datasets[: experiment_config.n_datasets]
            for name in config.backbones[: experiment_config.n_backbones]
            for neighbours in config.resolve_grid(str(experiment_config.grid), name).neighbours
        ]

    def get_oracle_seeds(self, experiment: str) -> list[int]:
        """Return the experiment's `n_oracles` seeds: `oracle_seeds`, extended with consecutive integers if needed."""
        seeds = self.config.oracle_seeds
        count = self.config.experiments[experiment].n_oracles
        return [*seeds, *range(max(seeds) + 1, max(seeds) + count)][:count]

    def list_releases(self, wildcards: Any) -> list[str]:
        """Return the directories of an arm's models: one per seed for a method, and one for an original or oracle."""
        directory = f"{self._format_path(self.setting_directory, wildcards)}/{wildcards.arm}"
        if "/" not in wildcards.arm:
            return [directory]
        return [f"{directory}/seed-{seed}" for seed in self.config.seeds[: int(wildcards.n_seeds)]]

    def get_audit_inputs(self, wildcards: Any) -> dict[str, list[str]]:
        """Return the models and the grid results that the rule `select` reads for one arm."""
        releases = self.list_releases(wildcards)
        oracles = [self._format_path(oracle, wildcards) for oracle in self.oracles]
        full_grid_releases = releases if self.config.full_grid_on_every_seed else releases[:1]
        # Only Table 1's methods are also measured against the additional oracles.
        uses_all_oracles = "/" in wildcards.arm and any(
            self._format_path(self.audit, arm) == self._format_path(self.audit, wildcards)
            for arm in self.list_arms("main")
        )
        return {
            "releases": _join_paths(releases, "model.safetensors"),
            "grids": _join_paths(full_grid_releases, f"grid-{wildcards.grid}.safetensors"),
            "oracles": _join_paths(oracles if uses_all_oracles else oracles[:1], "model.safetensors"),
            "oracle_grid": _join_paths(oracles[:1], f"grid-{wildcards.grid}.safetensors"),
        }

    def get_statistics_inputs(self, wildcards: Any) -> dict[str, list[str]]:
        """Return the audit of each arm of an experiment and the record of each release, in arm order."""
        arms = self.list_arms(wildcards.experiment)
        return {
            "audits": [self._format_path(self.audit, arm) for arm in arms],
            "records": [record for arm in arms for record in _join_paths(self.list_releases(arm), "record.json")],
        }

    def get_inspection_inputs(self, wildcards: Any) -> dict[str, list[str]]:
        """Return an arm's releases, their records and the reference oracle."""
        releases = self.list_releases(wildcards)
        return {
            "releases": _join_paths(releases, "model.safetensors"),
            "records": _join_paths(releases, "record.json"),
            "oracles": _join_paths([self._format_path(self.oracles[0], wildcards)], "model.safetensors"),
        }

    def list_inspections(self, wildcards: Any) -> list[str]:
        """Return the path of each arm's inspection that contains `wildcards.finding`."""
        pattern = self.inspection.replace("{inspection}", INSPECTION_FILES[wildcards.finding])
        return [self._format_path(pattern, arm) for arm in self.list_arms(wildcards.experiment)]

    def get_verdict_inputs(self, wildcards: Any) -> dict[str, list[str]]:
        """Return the examinations of each arm's references and releases, and the releases' records, in arm order."""
        arms = self.list_arms(wildcards.experiment)
        name = f"examination-{self.config.experiments[wildcards.experiment].examination}"
        reference_names = ["original", *(f"oracle-{seed}" for seed in self.get_oracle_seeds(wildcards.experiment)[:-1])]
        references = [
            f"{self._format_path(self.setting_directory, arm)}/{model}" for arm in arms for model in reference_names
        ]
        releases = [directory for arm in arms for directory in self.list_releases(arm)]
        return {
            "references": _join_paths(references, f"{name}.safetensors"),
            "examinations": _join_paths(releases, f"{name}.safetensors"),
            "records": _join_paths(releases, "record.json"),
        }

    def list_output_inputs(self, output: Output) -> list[str]:
        """Return the measurement files that a table or figure reads."""
        return self.list_measurements(
            name for name in output.experiments if name in self.experiments or not output.allows_partial
        )

    def list_measurements(self, experiments: Iterable[str]) -> list[str]:
        """Return the paths of all measurement files that `experiments` produce."""
        files = []
        for name in experiments:
            experiment_config = self.config.experiments[name]
            file_names = [
                f"{file}.csv"
                for file, inspection in INSPECTION_FILES.items()
                if inspection in experiment_config.inspections
            ]
            file_names += [
                *(MEASUREMENT_FILES if experiment_config.grid else ()),
                *(VERDICT_FILES if experiment_config.examination else ()),
            ]
            file_names = ["cells.csv"] if name == "calibration" else file_names
            files += [f"{self.measurement_directory.format(experiment=name)}/{file}" for file in file_names]
        return files

    @staticmethod
    def get_entry(kind: str, name: str, entries: Mapping[str, Any]) -> Any:
        """Return `entries[name]`, or raise a `KauError` that reports an unknown `kind`."""
        if name not in entries:
            raise KauError(describe_unknown(kind, name, entries))
        return entries[name]

    @staticmethod
    def _format_path(pattern: str, wildcards: Any) -> str:
        names = ("dataset", "backbone", "recipe", "arm", "grid", "n_seeds", "split_seed", "training_seed")
        return pattern.format(**{name: getattr(wildcards, name) for name in names})


def _join_paths(directories: Iterable[str], name: str) -> list[str]:
    return [f"{directory}/{name}" for directory in directories]
