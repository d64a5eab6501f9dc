"""The schema of the workflow's config. `config/config.yaml` has the default values."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, PositiveInt, StringConstraints, TypeAdapter, model_validator

from kau.auditing.grid import BaseGrid, Grid, Neighbours, Rates
from kau.engine.factory import ComputeConfig
from kau.graph.datasets import DatasetSource
from kau.graph.split import SplitConfig
from kau.model.recipe import DEFAULT_DIM, RECIPES, Recipe, get_named_recipe
from kau.study.tuning.search import Tuning
from kau.support.config import BaseConfig
from kau.support.errors import KauError, describe_unknown

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
PAPER_DEPTH = 0.93
"""The depth of KAU's releases in the paper (D.7)."""
_DEFAULT_NEIGHBOUR_COUNTS = (4, 16)
"""The neighbour counts of a backbone whose `update` is not configured."""
_DEFAULT_RATES = (0.125, 0.25, 0.5, 1)
"""The learning rates of such a backbone, as multiples of the training rate."""


def _check_distinct(values: list[Any]) -> list[Any]:
    if not values or len(set(values)) < len(values):
        raise ValueError(f"expected at least one value and no duplicates, got {values}")
    return values


Name = Annotated[str, StringConstraints(pattern=f"^{NAME}$")]
Names = Annotated[list[Name], AfterValidator(_check_distinct)]
Seeds = Annotated[list[Annotated[int, Field(ge=0)]], AfterValidator(_check_distinct)]
Search = dict[str, Annotated[list[Any], Field(min_length=1)]]


class UpdateLevel(BaseConfig):
    """A neighbour count with its learning rates, as in a chosen row of the `calibration` table."""

    neighbours: int = Field(ge=0)
    rate: Rates


class GridEntry(BaseGrid):
    """The definition of a name in `grids`."""

    neighbours: Neighbours | None = None
    """Retained directed triples sampled per involved entity. Defaults to the counts in the backbone's `update`."""
    rate: Rates | None = None
    """The learning rates, as multiples of the training rate.

    Defaults to the rates in the backbone's `update` for the nearest neighbour count.
    """
    n_rates: int | None = Field(None, ge=1)
    """Use only the `n_rates` highest of the backbone's rates."""
    rate_factor: float = Field(1, gt=0)
    """Multiplies the backbone's rates."""

    def resolve(self, levels: list[UpdateLevel]) -> Grid:
        """Return the grid, with unset neighbour counts and rates taken from `levels`, the backbone's `update`."""

        def get_rates(count: int) -> list[float]:
            nearest_level = min(levels, key=lambda level: abs(level.neighbours - count))
            return [self.rate_factor * rate for rate in sorted(nearest_level.rate)[-(self.n_rates or 0) :]]

        neighbours = self.neighbours or [level.neighbours for level in levels]
        rate = self.rate or {count: get_rates(count) for count in neighbours}
        return Grid(**self.model_dump(include=set(BaseGrid.model_fields)), neighbours=neighbours, rate=rate)


class ModelEntry(BaseConfig):
    """The definition of a name in `backbones`."""

    backbone: str | None = None
    """The backbone's registered name. Defaults to this entry's name."""
    plugin: str | None = None
    """A `.py` file or a module that defines the backbone or its loss."""
    options: dict[str, Any] = {}
    recipe: str = "strong"
    training: dict[str, Any] = {}
    """Overrides of the recipe's fields."""
    update: list[UpdateLevel] = Field(
        [UpdateLevel(neighbours=count, rate=list(_DEFAULT_RATES)) for count in _DEFAULT_NEIGHBOUR_COUNTS], min_length=1
    )
    """The default levels for grids that do not set them. The `calibration` table selects them."""

    @model_validator(mode="after")
    def _check_recipe(self) -> Self:
        if self.recipe not in RECIPES:
            raise ValueError(describe_unknown("recipe", self.recipe, RECIPES))
        self.resolve_recipe()
        return self

    def resolve_recipe(self) -> Recipe:
        """Return the named recipe for the configured `dim`, with the overrides in `training` applied."""
        dim = TypeAdapter(PositiveInt).validate_python(self.options.get("dim", DEFAULT_DIM))
        return Recipe.parse(get_named_recipe(self.recipe, dim).model_dump() | self.training, "training")


class SearchSpace(BaseConfig):
    """A method's hyperparameter search space."""

    settings: dict[str, Any] = {}
    """Fixed settings. `epochs` is the maximum that tuning may select."""
    search: Search = {}
    """The candidate values of each tuned setting."""

    def merge(self, other: "SearchSpace") -> "SearchSpace":
        """Return this space with every key of `other` overridden, whether the key was fixed or searched."""
        overridden_keys = {*other.settings, *other.search}
        settings, search = (
            {key: value for key, value in part.items() if key not in overridden_keys}
            for part in (self.settings, self.search)
        )
        return SearchSpace(settings=settings | other.settings, search=search | other.search)


class UnlearnerEntry(SearchSpace):
    """The definition of a name in `methods`."""

    extends: Name | None = None
    """Another entry, from which this one inherits the method, the plugin and the search spaces."""
    method: str | None = None
    """The method's registered name. Defaults to this entry's name."""
    plugin: str | None = None
    """A `.py` file or a module that defines the method."""
    backbones: dict[Name, SearchSpace] = {}
    """Overrides for individual backbones."""
    match_depth: bool | None = None
    """Whether each release is interpolated to the target depth. Inherited if unset, and true by default."""


class Unlearner(NamedTuple):
    """An `UnlearnerEntry` with its inheritance resolved, for one backbone."""

    method: str
    plugin: str | None
    space: SearchSpace
    match_depth: bool


class Variation(BaseConfig):
    """One changed assumption. With nothing set, it is the reference that the others are compared with."""

    assumption: str = "none"
    """The heading that the sensitivity table lists it under."""
    grid: Name | None = None
    target: float | None = Field(None, gt=0)
    training: dict[str, Any] = {}
    """Overrides of the recipe of the original and the oracle."""
    training_seed_offset: int = Field(0, ge=0)
    """Added to the first of `oracle_seeds`."""
    split_seed_offset: int = Field(0, ge=0)
    """Added to `split.seed`."""

    @model_validator(mode="after")
    def _check_training(self) -> Self:
        Recipe.parse(self.training, "training")
        return self


class Experiment(BaseConfig):
    """A set of releases audited under one grid. Unset fields have the values used for Table 1."""

    methods: Names | None = None
    targets: Annotated[list[Annotated[float, Field(gt=0)]], AfterValidator(_check_distinct)] = [PAPER_DEPTH]
    """The target depths of the releases."""
    grid: Name | None = "standard"
    """A name in `grids`. If null, the releases are only examined."""
    examination: Literal["grid", "outside"] | None = None
    """Audit every release under two updates of the grid (`grid`), or also under four outside it (`outside`)."""
    n_oracles: int = Field(4, ge=2)
    """The number of oracles for the verdict. The last is audited against the others.

    If `oracle_seeds` has too few seeds, it is extended with consecutive integers.
    """
    inspections: list[Literal["diagnose"]] = []
    """Additional measurements of every release, under its selected update."""
    variations: dict[Name, Variation | None] = {}
    """The experiment is repeated once per variation. A null value disables a variation."""
    losses: list[Literal["mean_hinge", "hinge", "self_adversarial"]] = []
    """Only for `calibration`, which has no releases: the candidates for the training loss."""
    n_datasets: int | None = Field(None, ge=1)
    """Use only the first `n_datasets` of `datasets`; likewise `n_backbones` and `n_seeds`."""
    n_backbones: int | None = Field(None, ge=1)
    n_seeds: int | None = Field(None, ge=1)


class Config(ComputeConfig):
    """The workflow's config. `config/README.md` documents every key."""

    results: str
    threads: int | None = Field(ge=1)
    datasets: Names
    backbones: Names
    methods: Names
    only: Names | None = None
    """The experiments that `all`, `tables`, `figures`, `collect` and the claims cover, if not all of them."""
    seeds: Seeds
    oracle_seeds: Seeds
    full_grid_on_every_seed: bool
    bootstrap_resamples: int = Field(ge=100)
    split: SplitConfig
    tuning: Tuning
    sources: dict[Name, DatasetSource]
    models: dict[Name, ModelEntry]
    unlearners: dict[Name, UnlearnerEntry]
    grids: dict[Name, GridEntry]
    experiments: dict[Name, Experiment]

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        _check_names("dataset", self.datasets, self.sources)
        _check_names("backbone", self.backbones, self.models)
        _check_names("method", self.methods, self.unlearners)
        _check_names("experiment", self.only or [], self.experiments)
        for name, unlearner in self.unlearners.items():
            _check_names("backbone", unlearner.backbones, self.models)
            self._list_ancestors(name)
            if name == "original" or name.startswith("oracle"):
                raise ValueError(f"unlearners.{name}: 'original' and names that start with 'oracle' are reserved")
        for experiment in self.experiments.values():
            _check_names("method", experiment.methods or [], self.unlearners)
            _check_names("grid", filter(None, [experiment.grid]), self.grids)
            variations = [variation for variation in experiment.variations.values() if variation]
            _check_names("grid", filter(None, (variation.grid for variation in variations)), self.grids)
            max_target = max(*experiment.targets, *(variation.target or 0 for variation in variations), 0)
            if max_target > self.tuning.deepest:
                raise ValueError(f"target depth {max_target:g} exceeds tuning.deepest={self.tuning.deepest:g}")
        if "main" in self.experiments and len(self.experiments["main"].targets) > 1:
            raise ValueError(
                f"experiments.main.targets must have one value, got {self.experiments['main'].targets}; "
                "add other depths to experiments.depths"
            )
        for name, experiment in self.experiments.items():
            if (name == "calibration") != bool(experiment.losses and experiment.grid):
                raise ValueError(
                    f"experiments.{name} has losses={experiment.losses}, grid={experiment.grid!r}; "
                    "experiments.calibration requires both, and no other experiment may set losses"
                )
        if self.tuning.seed in self.seeds:
            raise ValueError(f"tuning.seed={self.tuning.seed} must not be in seeds={self.seeds}")
        return self

    def resolve_model(self, backbone: str, recipe: str) -> ModelEntry:
        """Return the entry of `backbone` for `recipe`.

        `recipe` is the entry's recipe name, or `RECIPE.EXPERIMENT.VARIATION` for a variation of it. Any other value
        raises `KauError`.
        """
        entry = self.models[backbone]
        for name, experiment in self.experiments.items():
            for label, variation in experiment.variations.items():
                if variation and recipe == f"{entry.recipe}.{name}.{label}":
                    return entry.model_copy(update={"training": entry.training | variation.training})
        if entry.recipe != recipe:
            raise KauError(f"the config trains {backbone} with the recipe {entry.recipe!r}, not {recipe!r}")
        return entry

    def resolve_grid(self, name: str, backbone: str) -> Grid:
        """Return the grid `name`, with unset levels taken from the `update` of `backbone`."""
        return self.grids[name].resolve(self.models[backbone].update)

    def _list_ancestors(self, name: str) -> list[str]:
        """Return the inheritance chain of the unlearner `name`, from its root to itself."""
        ancestors = [name]
        while parent := self.unlearners[ancestors[0]].extends:
            _check_names("method", [parent], self.unlearners)
            if parent in ancestors:
                raise ValueError(f"unlearners.{parent} extends itself")
            ancestors.insert(0, parent)
        return ancestors

    def resolve_unlearner(self, name: str, backbone: str) -> Unlearner:
        """Merge the entry `name` with the entries that it extends, and with their overrides for `backbone`."""
        ancestors = self._list_ancestors(name)
        method = ancestors[0]
        plugin = None
        space = SearchSpace()
        match_depth = True
        for entry in (self.unlearners[ancestor] for ancestor in ancestors):
            method, plugin = entry.method or method, entry.plugin or plugin
            match_depth = match_depth if entry.match_depth is None else entry.match_depth
            space = space.merge(entry).merge(entry.backbones.get(backbone, SearchSpace()))
        return Unlearner(method, plugin, space, match_depth)


def _check_names(kind: str, names: Iterable[str], known_names: Iterable[str]) -> None:
    for name in names:
        if name not in known_names:
            raise ValueError(describe_unknown(kind, name, known_names))
