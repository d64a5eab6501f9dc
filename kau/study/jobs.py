"""The description of each job, as one JSON string. Snakemake reruns a job when its description changes.

A description therefore contains exactly the settings that the result depends on, and a digest of the stage's source.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from kau.engine.factory import ComputeConfig
from kau.graph.datasets import DatasetSource
from kau.study.config import ModelEntry, Unlearner
from kau.study.digests import compute_source_digest
from kau.study.plan import Plan
from kau.support.plugins import list_builtin_modules, list_plugin_sources


class JobDescriber:
    """Builds each rule's job description from its wildcards. A name that the config lacks raises `KauError`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._config = plan.config

    def describe_download_job(self, wildcards: Any) -> str:
        """Describe fetching a data set. `columns` and `size` are omitted, because they do not affect the files."""
        return _serialize_job(
            "download",
            {"name": wildcards.dataset, "source": self._get_source(wildcards).model_dump(exclude={"columns", "size"})},
        )

    def describe_split_job(self, wildcards: Any) -> str:
        """Describe splitting a data set with the seed `wildcards.split_seed`."""
        settings = self._config.split.model_copy(update={"seed": int(wildcards.split_seed)})
        return _serialize_job("split", {"settings": settings, "columns": self._get_source(wildcards).columns})

    def describe_train_job(self, wildcards: Any) -> str:
        """Describe training `wildcards.trained`, which is `original` or `oracle-<seed>`."""
        if wildcards.trained == "original":
            return self._describe_training(wildcards, int(wildcards.training_seed), with_forgotten=True)
        return self._describe_training(wildcards, int(wildcards.trained.removeprefix("oracle-")), with_forgotten=False)

    def describe_train_candidate_job(self, wildcards: Any) -> str:
        """Describe training an oracle with the candidate loss `wildcards.loss`, for calibration."""
        return self._describe_training(
            wildcards, int(wildcards.training_seed), with_forgotten=False, loss=wildcards.loss
        )

    def describe_calibrate_job(self, wildcards: Any) -> str:
        """Describe measuring the calibration grid at the neighbour count `wildcards.neighbours`."""
        grid = self._config.resolve_grid(str(self._config.experiments["calibration"].grid), wildcards.backbone)
        return self._describe_model_job(
            "calibrate", wildcards, {"grid": grid.model_dump() | {"neighbours": [int(wildcards.neighbours)]}}
        )

    def describe_gather_cells_job(self, wildcards: Any) -> str:
        """Describe concatenating the cells of all calibration jobs."""
        jobs = self._plan.list_calibrations()
        arms = [{"dataset": self._label_dataset(job["dataset"]), "backbone": job["backbone"]} for job in jobs]
        return _serialize_job("gather", {"arms": arms})

    def describe_tune_job(self, wildcards: Any) -> str:
        """Describe the hyperparameter search of one method on one backbone."""
        space = self._resolve_unlearner(wildcards).space
        return self._describe_unlearning("tune", wildcards, {**space.model_dump(), "tuning": self._config.tuning})

    def describe_unlearn_job(self, wildcards: Any) -> str:
        """Describe producing one release, for a target depth and a seed."""
        settings = {
            "target": float(wildcards.target),
            "seed": int(wildcards.seed),
            "match_depth": self._resolve_unlearner(wildcards).match_depth,
        }
        return self._describe_unlearning("unlearn", wildcards, settings)

    def describe_grid_job(self, wildcards: Any, stage: str = "grid") -> str:
        """Describe a job of `stage` whose setting is the grid `wildcards.grid`, resolved for the backbone."""
        grid = self._plan.get_entry("grid", wildcards.grid, self._config.grids).resolve(
            self._resolve_model(wildcards).update
        )
        return self._describe_model_job(stage, wildcards, {"grid": grid})

    def describe_select_job(self, wildcards: Any) -> str:
        """Describe selecting an arm's worst update and peak epoch."""
        return self.describe_grid_job(wildcards, "select")

    def describe_inspect_job(self, wildcards: Any) -> str:
        """Describe running the stage `wildcards.inspection` on one arm."""
        name = wildcards.arm.partition("/")[0]
        method = (
            self._config.resolve_unlearner(name, wildcards.backbone).method if name in self._config.unlearners else name
        )
        return self._describe_model_job(wildcards.inspection, wildcards, {"method": method})

    def describe_examine_job(self, wildcards: Any) -> str:
        """Describe examining one model under the update suite `wildcards.kind`."""
        return self._describe_model_job(
            "examine", wildcards, {"kind": wildcards.kind, "seed": int(wildcards.split_seed)}
        )

    def describe_judge_job(self, wildcards: Any) -> str:
        """Describe computing the audit verdict of every release in an experiment."""
        experiment = self._config.experiments[wildcards.experiment]
        planned_arms = self._plan.list_arms(wildcards.experiment)
        arms = [
            arm | {"n_seeds": planned_arm.n_seeds}
            for arm, planned_arm in zip(self._describe_arms(wildcards), planned_arms, strict=True)
        ]
        return _serialize_job(
            "judge", {"kind": experiment.examination, "arms": arms, "n_references": experiment.n_oracles}
        )

    def describe_statistics_job(self, wildcards: Any) -> str:
        """Describe reducing an experiment's ranks to its measurement files."""
        return _serialize_job(
            "statistics", {"arms": self._describe_arms(wildcards), "resamples": self._config.bootstrap_resamples}
        )

    def describe_gather_job(self, wildcards: Any) -> str:
        """Describe concatenating the inspection results of an experiment's arms."""
        return _serialize_job("gather", {"arms": self._describe_arms(wildcards)})

    def describe_table_job(self, wildcards: Any) -> str:
        """Describe writing one table. The digest of `claims` also covers `paper.csv`."""
        data_files = [Path(__file__).with_name("paper.csv")] if wildcards.table == "claims" else []
        return _serialize_job(
            "table", {"name": wildcards.table}, [f"kau.study.tables.{wildcards.table}"], data_files=data_files
        )

    def describe_figure_job(self, wildcards: Any) -> str:
        """Describe rendering the figure `wildcards.figure`."""
        return _serialize_job("figure", {"name": wildcards.figure}, [f"kau.study.figures.{wildcards.figure}"])

    def describe_collect_job(self, wildcards: Any) -> str:
        """Describe collecting a run, which depends on the whole config."""
        return _serialize_job("collect", {"config": self._config})

    def _describe_arms(self, wildcards: Any) -> list[dict[str, Any]]:
        return [
            {
                "dataset": self._label_dataset(arm.dataset),
                "backbone": arm.backbone,
                "method": arm.method,
                "target": arm.target,
                **arm.labels,
            }
            for arm in self._plan.list_arms(wildcards.experiment)
        ]

    def _label_dataset(self, name: str) -> str:
        return name + (" (generated)" if self._config.sources[name].generate else "")

    def _describe_training(self, wildcards: Any, seed: int, with_forgotten: bool, **recipe_overrides: Any) -> str:
        entry = self._resolve_model(wildcards)
        settings = {
            "backbone": entry.backbone or wildcards.backbone,
            "options": entry.options,
            "recipe": entry.resolve_recipe().model_dump() | recipe_overrides,
            "with_forgotten": with_forgotten,
            "seed": seed,
        }
        return self._describe_model_job("train", wildcards, settings)

    def _get_source(self, wildcards: Any) -> DatasetSource:
        source: DatasetSource = self._plan.get_entry("dataset", wildcards.dataset, self._config.sources)
        return source

    def _resolve_model(self, wildcards: Any) -> ModelEntry:
        self._plan.get_entry("backbone", wildcards.backbone, self._config.models)
        return self._config.resolve_model(wildcards.backbone, wildcards.recipe)

    def _resolve_unlearner(self, wildcards: Any) -> Unlearner:
        self._plan.get_entry("method", wildcards.method, self._config.unlearners)
        return self._config.resolve_unlearner(wildcards.method, wildcards.backbone)

    def _describe_unlearning(self, stage: str, wildcards: Any, settings: dict[str, Any]) -> str:
        method, plugin, space, _ = self._resolve_unlearner(wildcards)
        # A setting can name another method, which is then imported by that name.
        names = {method, *_list_strings(space.model_dump())}
        built_in_modules = list_builtin_modules("kau.unlearning.methods")
        modules = sorted(built_in_modules[name] for name in names & built_in_modules.keys())
        return self._describe_model_job(stage, wildcards, {**settings, "method": method}, modules, plugin)

    def _describe_model_job(
        self,
        stage: str,
        wildcards: Any,
        settings: dict[str, Any],
        modules: Sequence[str] = (),
        plugin: str | None = None,
    ) -> str:
        """Describe a job that computes with a model.

        Backbones and methods are imported dynamically, so their modules are passed to the digest explicitly.
        """
        entry = self._resolve_model(wildcards)
        compute = ComputeConfig(device=self._config.device, engine=self._config.engine)
        backbone_modules = [
            f"{package}.{entry.backbone or wildcards.backbone}"
            for package in ("kau.backbones", "kau.engine.fused.backbones")
        ]
        plugins = [name for name in (entry.plugin, plugin) if name]
        return _serialize_job(stage, {**settings, "compute": compute}, [*modules, *backbone_modules], plugins)


def _list_strings(value: Any) -> Iterator[str]:
    """Yield the strings among the values of nested dictionaries and lists."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _list_strings(item)


def _serialize_job(
    stage: str,
    settings: dict[str, Any],
    modules: Sequence[str] = (),
    plugins: Sequence[str] = (),
    data_files: Sequence[Path] = (),
) -> str:
    source_digest = compute_source_digest(
        (f"kau.study.stages.{stage}", *modules), (*chain(*map(list_plugin_sources, plugins)), *data_files)
    )
    job = {"stage": stage, "settings": settings, "plugins": list(plugins), "source": source_digest}
    return json.dumps(to_jsonable_python(job), sort_keys=True)
