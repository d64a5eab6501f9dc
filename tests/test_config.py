"""Config validation and job planning."""

import json
import re
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from conftest import ROOT, create_plan

from kau import KauError
from kau.study.catalog import TABLES
from kau.study.config import Config, SearchSpace
from kau.study.jobs import JobDescriber
from kau.study.resources import ResourceEstimator
from kau.study.validation import validate_config
from kau.support.plugins import list_plugin_sources


@pytest.mark.parametrize(
    "name", [str(file.relative_to(ROOT / "config"))[:-5] for file in (ROOT / "config").rglob("*.yaml")]
)
def test_shipped_config_is_valid(name):
    plan = create_plan(name)
    validate_config(plan.config)
    assert plan.list_arms("main")


def test_default_config_matches_paper_and_shares_no_seed_with_dev():
    paper, dev = create_plan().config, create_plan("dev").config
    assert (paper.datasets, paper.seeds) == (["fb15k-237", "codex-l"], list(range(21, 28)))
    assert (len(dev.seeds), len(dev.resolve_grid("standard", "rotate").updates)) == (3, 4)
    assert dev.split.seed != paper.split.seed
    assert not {*dev.seeds, *dev.oracle_seeds, dev.tuning.seed} & {*paper.seeds, *paper.oracle_seeds}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"dataset": ["codex-s"]}, "unknown key 'dataset'; did you mean 'datasets'"),
        ({"datasets": ["FB15k237"]}, "did you mean 'fb15k-237'"),
        ({"backbones": ["rotat"]}, "did you mean 'rotate'"),
        ({"methods": ["graph-dpo"]}, "did you mean 'graphdpo'"),
        ({"split": {"forgt": 0.1}}, "split: unknown key 'forgt'; did you mean 'forget'"),
        ({"split": {"forget": 2}}, "split.forget: "),
        ({"models": {"transe": {"training": {"epoch": 3}}}}, "did you mean 'epochs'"),
        ({"models": {"transe": {"options": {"dims": 3}}}}, "did you mean 'dim'"),
        ({"unlearners": {"kau": {"search": {"alhpa": [1]}}}}, "did you mean 'alpha'"),
        ({"unlearners": {"kau": {"search": {"known": [8, 200]}}}}, "at most 96"),
        ({"unlearners": {"kau": {"extends": "signed"}}}, "extends itself"),
        ({"unlearners": {"mine": {"extends": "kua"}}}, "did you mean 'kau'"),
        ({"only": ["ablation"]}, "did you mean 'ablations'"),
        ({"experiments": {"sensitivity": {"variations": {"a": {"grid": "fastr"}}}}}, "did you mean 'faster'"),
        ({"experiments": {"sensitivity": {"variations": {"a": {"training": {"epoch": 2}}}}}}, "did you mean 'epochs'"),
        ({"seeds": [1, 1]}, "no duplicates"),
        ({"seeds": [0, 1]}, "tuning.seed"),
        ({"sources": {"mine": {"url": "https://example.org"}}}, "needs the sha256"),
    ],
)
def test_invalid_config_error_names_cause_and_suggestion(overrides, message):
    with pytest.raises(KauError, match=message):
        validate_config(create_plan(**overrides).config)


def test_only_option_restricts_tables_and_claims():
    plan = create_plan(only=["depths", "ablations"])
    assert (plan.tables, plan.figures) == (["table17", "claims"], ["figure3", "figure5", "figure6"])
    assert plan.list_output_inputs(TABLES["claims"]) == plan.list_measurements(["depths", "ablations"])
    assert plan.list_output_inputs(TABLES["table1"]) == plan.list_measurements(["main"])


def test_command_line_value_yields_same_job_as_file_value():
    wildcards = SimpleNamespace(
        backbone="transe", recipe="paper-hinge", trained="original", method="kau", training_seed="0"
    )
    command_line_jobs, file_jobs = (
        JobDescriber(
            create_plan(models={"transe": {"training": {"learning_rate": learning_rate}, "options": {"dim": dim}}})
        )
        for learning_rate, dim in (("1e-3", 8), (0.001, 8))
    )
    assert command_line_jobs.describe_train_job(wildcards) == file_jobs.describe_train_job(wildcards)


def test_variation_changes_exactly_one_field():
    plan = create_plan()
    arms = {arm.labels["variation"]: arm for arm in plan.list_arms("sensitivity") if arm.method == "kau"}
    reference = arms.pop("reference")
    for arm in arms.values():
        assert sum(getattr(arm, key) != getattr(reference, key) for key in ("recipe", "arm", "grid", "split_seed")) == 1
    longer_recipe = plan.config.resolve_model("transe", arms["epochs-100"].recipe).resolve_recipe()
    assert longer_recipe == plan.config.models["transe"].resolve_recipe().model_copy(update={"epochs": 100})
    assert {arm.training_seed for arm in plan.list_arms("training_seeds")} == {0, 100, 200}


def test_space_merge_overrides_fixed_and_searched_keys():
    first = SearchSpace(settings={"a": 1, "c": 3}, search={"b": [1, 2]})
    assert first.merge(SearchSpace(settings={"b": 5}, search={"a": [7]})) == SearchSpace(
        settings={"c": 3, "b": 5}, search={"a": [7]}
    )


def test_unlearner_entry_extends_base_on_every_backbone():
    config = create_plan().config
    method, _, space, _ = config.resolve_unlearner("unseen-only", "transe")
    assert method == "kau"
    assert space.settings == config.resolve_unlearner("kau", "transe").space.settings | {"known": 0}
    assert not config.resolve_unlearner("no-forgetting", "transe").match_depth
    assert config.resolve_unlearner("signed", "rotate")[::2] == (
        "kau_signed",
        config.resolve_unlearner("kau", "rotate").space,
    )


def test_plugin_sources_include_every_package_file(tmp_path, monkeypatch):
    (tmp_path / "lab_methods").mkdir()
    files = [tmp_path / f"lab_methods/{name}.py" for name in ("__init__", "helper", "mine")]
    for file in files:
        file.touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert list_plugin_sources("lab_methods.mine") == files


def test_conda_environment_pins_every_dependency():
    *conda, pip = yaml.safe_load((ROOT / "envs/environment.yaml").read_text())["dependencies"]
    conda_requirements = [
        name.replace("pytorch", "torch").replace("-base", "").replace("=", "==") for name in conda[1:-1]
    ]
    pinned_requirements = {line.split(" ;")[0] for line in (ROOT / "envs/requirements.txt").read_text().splitlines()}
    assert {*conda_requirements, *pip["pip"]} <= pinned_requirements
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required_names, available_names = (
        {re.match(r"[\w-]+", name)[0] for name in names}
        for names in (
            project["dependencies"] + project["optional-dependencies"]["workflow"],
            conda_requirements + pip["pip"],
        )
    )
    assert required_names <= available_names


def test_config_schema_is_current():
    assert json.loads((ROOT / "workflow/schemas/config.schema.json").read_text()) == Config.model_json_schema(), (
        "run `make schema`"
    )


def test_resources_grow_with_graph_size_and_attempt():
    estimator = ResourceEstimator(create_plan().config)
    small, large = (SimpleNamespace(dataset=name, backbone="rotate") for name in ("codex-s", "codex-l"))
    for estimate_resource in (
        estimator.get_resources("tune")["mem_mb"],
        estimator.get_resources("tune")["runtime"],
        estimator.get_threads,
    ):
        assert estimate_resource(small, 1) < estimate_resource(large, 1) < estimate_resource(large, 2)
    assert (
        estimator.get_resources("train")["gpu"],
        ResourceEstimator(create_plan(device="cuda").config).get_resources("train")["gpu"],
    ) == (0, 1)


def test_memory_check_rejects_oversized_run_with_estimate():
    sources = {"huge": {"generate": {"entities": 10**9, "relations": 1, "triples": 10**10}}}
    with pytest.raises(KauError, match=r"unlearning transe on huge needs about [\d,]{6}\.\d GB"):
        ResourceEstimator(create_plan(datasets=["huge"], sources=sources).config).check_local_memory()
