"""The functions `forget`, `update` and `audit`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from kau.api.arguments import (
    TripleSource,
    check_outputs,
    check_seed,
    is_path,
    resolve_labels,
    resolve_ledger,
    resolve_model,
    resolve_triples,
)
from kau.deletion.ledger import Ledger, Targets, lock_ledger
from kau.deletion.receipt import find_receipt_conflict, serialize_receipt
from kau.deletion.replacement import check_model_replacement
from kau.graph.formats.columns import ColumnsOption
from kau.support.errors import KauError
from kau.support.files import FileContent, StrPath, write_files
from kau.support.outputs import check_replacement

if TYPE_CHECKING:
    from kau.deletion.forget import ForgetResult
    from kau.deletion.resolution import DeletionPlan
    from kau.deletion.update import UpdatePlan, UpdateResult
    from kau.model.model import Model
    from kau.unlearning.request import Request

Plan = TypeVar("Plan")


@contextmanager
def _lock_and_plan(
    ledger: Ledger | StrPath | None, model: "Model", create_plan: Callable[[Ledger | None], Plan]
) -> Iterator[tuple[Ledger | None, Plan]]:
    """Yield the ledger's content and the plan for it, holding the lock if the ledger is a file."""
    allow_missing = not model.history.attempted_requests
    # Planning comes first, so that a rejected command creates no lock file and does not wait.
    loaded_ledger = resolve_ledger(ledger, allow_missing)
    plan = create_plan(loaded_ledger)
    if ledger is None or isinstance(ledger, Ledger):
        yield loaded_ledger, plan
        return
    with lock_ledger(ledger):
        current_ledger = resolve_ledger(ledger, allow_missing)
        yield current_ledger, plan if current_ledger == loaded_ledger else create_plan(current_ledger)


def _write_results(
    ledger_path: Ledger | StrPath | None,
    ledger: Ledger | None,
    output_path: StrPath | None,
    model: "Model",
    *extra_files: FileContent,
) -> None:
    # The ledger is renamed first. If the model's rename fails, the next `forget` applies the pending request.
    files = []
    if ledger is not None and ledger_path is not None and not isinstance(ledger_path, Ledger):
        files.append(FileContent(ledger_path, ledger.serialize(), private=True))
    if output_path:
        files.append(FileContent(output_path, model.serialize()))
    write_files([*files, *extra_files])


def forget(
    model: "Model | StrPath",
    graph: TripleSource,
    facts: TripleSource | None = None,
    *,
    entities: Iterable[str] = (),
    relations: Iterable[str] = (),
    method: str = "overshoot",
    settings: Mapping[str, Any] | None = None,
    holdout: TripleSource | None = None,
    ledger: Ledger | StrPath | None = None,
    out: StrPath | None = None,
    receipt: StrPath | None = None,
    force: bool = False,
    seed: int = 0,
    device: str = "cpu",
    columns: ColumnsOption = "hrt",
) -> "ForgetResult":
    """Delete triples, entities and relations, and apply the ledger's requests that `model` is missing.

    `graph`, `facts` and `holdout` each take a file, a DataFrame, an array or a PyKEEN `TriplesFactory`, a list of
    those, or a list of labelled triples.

    Args:
        model: A model, or the path of a model file. It is not modified.
        graph: The model's training triples: the current ones, or the original ones if `ledger` is given.
        facts: The triples to delete.
        entities: Labels of entities whose triples, label and embedding are removed.
        relations: Labels of relations whose triples are removed and whose embeddings are reinitialized.
        method: The name of the unlearning method.
        settings: Values that override the method's default settings.
        holdout: True triples that the model was never trained on. At least 20 must have known labels.
        ledger: The model's ledger, or its path. A file is locked, and is created or appended to.
        out: The path to write the release to.
        receipt: The path to write the receipt to, as CSV.
        force: Whether `out` or `receipt` may replace a file of another type, or one with deletions that it lacks.
        seed: The non-negative random seed.
        device: The device that a model given as a path is loaded on: `cpu`, `cuda` or `cuda:N`.
        columns: The order (such as `htr`), names or positions of the head, relation and tail columns.

    Returns:
        A `ForgetResult` with the release as `model`, the `receipt` rows, the extended `ledger`, and the deleted
        triples' `mrr` before and after. Its `complete` is false if a target was not deleted, which is not an error.

    Raises:
        KauError: If an argument is invalid, the request is empty or deletes every triple, `graph` is not the model's
            training set, `ledger` is not its ledger, memory is insufficient, or an output would replace an input or
            needs `force`. Nothing is written in these cases.
    """
    check_seed(seed)
    check_outputs([out, receipt, ledger], [model, graph, facts, holdout])

    from kau.deletion.forget import create_method, create_request, execute_plan
    from kau.deletion.resolution import resolve_request

    unlearning_method = create_method(method, settings or {})
    original = resolve_model(model, device)
    if out:
        original.backbone.check_registered()
    known_labels = original.vocabulary.entities + original.vocabulary.relations
    read_source = partial(resolve_triples, columns=columns, vocabulary=original.vocabulary)
    targets = Targets(
        facts=list(dict.fromkeys(read_source(facts))),
        entities=resolve_labels(entities, known_labels),
        relations=resolve_labels(relations, known_labels),
    )
    graph_triples, holdout_triples = read_source(graph), read_source(holdout)

    def create_plan(loaded_ledger: Ledger | None) -> tuple["DeletionPlan", "Request"]:
        plan = resolve_request(original, graph_triples, targets, loaded_ledger, seed)
        request = create_request(original, plan, holdout_triples, seed)
        receipt_triples = [*original.vocabulary.decode(request.forget), *(row[:3] for row in plan.other_rows)]
        check_model_replacement(out, force, plan.history, loaded_ledger)
        check_replacement(receipt, force, partial(find_receipt_conflict, new_triples=receipt_triples))
        return plan, request

    with _lock_and_plan(ledger, original, create_plan) as (loaded_ledger, (plan, request)):
        result = execute_plan(plan, request, unlearning_method, loaded_ledger or Ledger(), seed)
        # The request may have been too shallow, or another process may have written `out` meanwhile.
        check_model_replacement(out, force, result.model.history, loaded_ledger)
        receipt_files = [FileContent(receipt, serialize_receipt(result.receipt), private=True)] if receipt else []
        _write_results(ledger, result.ledger, out, result.model, *receipt_files)
    return result


def update(
    model: "Model | StrPath",
    facts: TripleSource,
    *,
    graph: TripleSource | None = None,
    ledger: Ledger | StrPath | None = None,
    no_ledger: bool = False,
    epochs: int = 8,
    out: StrPath | None = None,
    force: bool = False,
    seed: int = 0,
    device: str = "cpu",
    columns: ColumnsOption = "hrt",
) -> "UpdateResult":
    """Continue training with new triples, entities and relations, excluding those that `ledger` blocks.

    Args:
        model: A model, or the path of a model file. It is not modified.
        facts: The triples to train on, in any form that `forget` accepts. They may have new labels.
        graph: Required. The model's training triples: the current ones, or the original ones if `ledger` is given.
        ledger: The model's ledger, or its path. A file is locked, and is created or appended to. Required for a model
            with deletions, unless `no_ledger` is set.
        no_ledger: Whether to update a model with deletions without checking `facts` against its ledger.
        epochs: The number of training epochs, at least 1.
        out: The path to write the updated model to.
        force: Whether `out` may replace a file of another type, or a model with deletions that the new one lacks.
        seed: The non-negative random seed.
        device: The device that a model given as a path is loaded on: `cpu`, `cuda` or `cuda:N`.
        columns: The order (such as `htr`), names or positions of the head, relation and tail columns.

    Returns:
        An `UpdateResult` with the updated `model`, the extended `ledger` (None if none was given), the blocked triples
        as `left_out`, and the counts `learned`, `new_entities` and `new_relations`.

    Raises:
        KauError: If an argument is invalid or missing, `graph` is not the model's training set, `ledger` is not its
            ledger, the model has a pending deletion request, or an output would replace an input or needs `force`.
            Nothing is written in these cases.
    """
    check_seed(seed)
    if epochs < 1:
        raise KauError(f"epochs must be at least 1, not {epochs}")
    if graph is None:
        raise KauError("update needs the model's training triples, whose ranks would otherwise degrade; pass --graph")
    if no_ledger and ledger is not None:
        raise KauError("--ledger and --no-ledger contradict each other; pass one")
    check_outputs([out, ledger], [model, facts, graph])

    from kau.deletion.update import execute_update, resolve_update

    original = resolve_model(model, device)
    if out:
        original.backbone.check_registered()
    if original.history.attempted_requests and ledger is None and not no_ledger:
        raise KauError(
            "triples were deleted from this model, and the new triples may include them; pass --ledger to leave "
            "them out, or --no-ledger to train on the new triples unchecked"
        )
    new_triples, graph_triples = (resolve_triples(source, columns, original.vocabulary) for source in (facts, graph))

    def create_plan(loaded_ledger: Ledger | None) -> "UpdatePlan":
        plan = resolve_update(original, new_triples, graph_triples, loaded_ledger)
        check_model_replacement(out, force, original.history.replace(training_hash=None), loaded_ledger)
        return plan

    with _lock_and_plan(ledger, original, create_plan) as (loaded_ledger, plan):
        result = execute_update(original, plan, loaded_ledger, epochs, seed)
        _write_results(ledger, result.ledger, out, result.model)
    return result


def audit(
    release: "Model | StrPath",
    original: "Model | StrPath",
    graph: TripleSource,
    facts: TripleSource,
    *,
    oracles: "Sequence[Model | StrPath] | Model | StrPath" = (),
    retrain: int | None = None,
    new_facts: TripleSource | None = None,
    holdout: TripleSource | None = None,
    ledger: Ledger | StrPath | None = None,
    full: bool = False,
    max_leak: float | None = None,
    report: StrPath | None = None,
    force: bool = False,
    seed: int = 0,
    device: str = "cpu",
    columns: ColumnsOption = "hrt",
) -> dict[str, Any]:
    """Apply the same updates to a release and to oracles, and compare the results. No given model is modified.

    Args:
        release: The model after unlearning, by kau or by another tool, or its path.
        original: The model before unlearning, or its path. Its recipe is used for the updates and for retraining.
        graph: The training triples, in any form that `forget` accepts.
        facts: The triples whose deletion was requested.
        oracles: One or more models that were trained without `facts`, or their paths.
        retrain: The number of additional oracles to train. The default is 1 if `oracles` is empty, and otherwise 0.
            Without any oracle, the checks are weaker and the verdict is at best `inconclusive`.
        new_facts: True triples that the original was never trained on, which the updates train on.
        holdout: Test triples, for the `test` check.
        ledger: The model's ledger, or its path. It excludes other requests' triples from updates and retraining.
        full: Whether to run the 48 updates of the grid and four more, instead of five updates.
        max_leak: The upper limit of the `leak` check, in percent. The default is 10.
        report: The path to write an HTML report to. It lists deleted triples.
        force: Whether `report` may replace a file that is not an audit report.
        seed: The non-negative random seed.
        device: The device that a model given as a path is loaded on: `cpu`, `cuda` or `cuda:N`.
        columns: The order (such as `htr`), names or positions of the head, relation and tail columns.

    Returns:
        A JSON-serializable dictionary with these keys:

        - `verdict`: `passed`, `failed` or `inconclusive`.
        - `checks`: each check's `status`, `passed`, `value`, 95% `interval`, limits `low` and `high`, `reason` and
          `meaning`.
        - `oracles`, `oracle_sources`: the number of oracles, and a description of each.
        - `comparable`: whether every oracle's retained MRR is close to the original's.
        - `facts`, `skipped`, `never_trained`: the numbers of requested triples that were examined, that have a label
          which the release lacks, and that are not in the original's training set.
        - `forget_mrr`, `rank_quantiles`: statistics of the deleted triples' ranks before any update, by model role.
        - `updates`: Leak and each role's forget MRR, for every update and evaluated epoch.
        - `most_exposed`: the deleted triples that the release favours most relative to the oracles, with their ranks.

    Raises:
        KauError: If an argument is invalid, `graph`, `ledger` or an oracle is inconsistent with the models, none of
            `facts` can be examined, or `report` would replace an input or needs `force`.
    """
    if retrain is not None and retrain < 0:
        raise KauError(f"retrain must be non-negative, not {retrain}")
    check_seed(seed)
    given_oracles: list[Any] = list(oracles) if isinstance(oracles, Sequence) and not is_path(oracles) else [oracles]
    check_outputs([report], [release, original, graph, facts, new_facts, holdout, ledger, *given_oracles])

    from kau.auditing.checks import MAX_LEAK
    from kau.deletion.audit import audit_release
    from kau.deletion.audit_dataset import AuditInputs
    from kau.deletion.report import find_report_conflict, write_report

    check_replacement(report, force, find_report_conflict)
    release_model, original_model = resolve_model(release, device), resolve_model(original, device)
    read_source = partial(resolve_triples, columns=columns, vocabulary=original_model.vocabulary)
    inputs = AuditInputs(
        graph=read_source(graph),
        forgotten=read_source(facts),
        new=read_source(new_facts),
        holdout=read_source(holdout),
        ledger=resolve_ledger(ledger),
    )
    named_oracles = {
        str(oracle) if is_path(oracle) else f"oracles[{index}]": resolve_model(oracle, device)
        for index, oracle in enumerate(given_oracles)
    }
    retrain_count = int(not given_oracles) if retrain is None else retrain
    leak_limit = MAX_LEAK if max_leak is None else max_leak
    result = audit_release(release_model, original_model, named_oracles, inputs, retrain_count, full, leak_limit, seed)
    if report:
        write_report(report, result)
    return result
