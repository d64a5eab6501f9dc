"""Random sequences of commands, mistakes and interruptions, checked against sets of triples.

Each command either is rejected with no file changed, or yields a model and an export of exactly the reference set.
"""

import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

import lifecycle
from conftest import read_tree
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from lifecycle import RECIPE, read_triple_set

import kau
from kau.deletion import forget, update
from kau.graph.formats.pykeen import read_training_triples
from kau.graph.identity import hash_triples
from kau.graph.vocabulary import Vocabulary

GRAPH = frozenset(lifecycle.GRAPH[:400])
# A small pool, so that requests and updates often overlap.
POOL = [*lifecycle.GRAPH[:12], *lifecycle.NEW[:6], *lifecycle.NEW[-2:]]
TRIPLES = st.frozensets(st.sampled_from(POOL), min_size=1, max_size=6)
ENTITIES = st.sampled_from([(), (), (), (POOL[0][0],), ("newcomer",)])
GRAPH_KINDS = st.sampled_from(["original", "original", "current", "current", "truncated", "extended"])
LEDGER_KINDS = st.sampled_from(["matching"] * 7 + ["none", "foreign"])
INTERRUPTED_RENAMES = st.sampled_from([None] * 5 + [0, 1])


class InterruptedRename(BaseException):
    pass


@dataclass(frozen=True)
class Reference:
    path: Path
    triples: frozenset
    request_count: int = 0
    """Number of the ledger's requests that have been applied to the model."""
    has_deletions: bool = False
    is_recorded: bool = True
    """Whether the ledger has the model's whole history."""
    is_complete: bool = True


@cache
def train_original():
    return kau.train(list(GRAPH), dim=16, recipe=RECIPE)


@cache
def create_foreign_ledger():
    return kau.forget(train_original(), list(GRAPH), [lifecycle.GRAPH[399]]).ledger


def compute_hash(triples):
    vocabulary = Vocabulary.from_triples(triples)
    return hash_triples(vocabulary.encode(list(triples)).triples, vocabulary)


@contextmanager
def interrupt_rename(index):
    """Simulate process termination just before the rename call at `index`."""
    calls, rename = count(), Path.replace

    def replace_file(source, target):
        if next(calls) == index:
            raise InterruptedRename
        return rename(source, target)

    with mock.patch.object(Path, "replace", replace_file):
        yield


class DeletionMachine(RuleBasedStateMachine):
    outcomes = set()

    def __init__(self):
        super().__init__()
        self.temporary_directory = tempfile.TemporaryDirectory()
        self.directory, self.file_indices = Path(self.temporary_directory.name), count()
        self.ledger, self.requests = self.directory / "ledger", []
        kau.Ledger().save(self.ledger)
        self.models = [Reference(self.create_path(), GRAPH)]
        self.current = self.models[0]
        train_original().save(self.current.path)

    def teardown(self):
        self.temporary_directory.cleanup()

    def create_path(self):
        return self.directory / str(next(self.file_indices))

    def remove_blocked(self, triples, requests):
        return frozenset(
            triple
            for triple in triples
            if not any(
                triple in requested_triples or {triple[0], triple[2]} & set(entities)
                for requested_triples, entities in requests
            )
        )

    def get_graph(self, kind):
        graphs = {
            "original": GRAPH,
            "current": self.current.triples,
            "truncated": self.current.triples - {lifecycle.GRAPH[50], lifecycle.GRAPH[51], lifecycle.GRAPH[52]},
            "extended": self.current.triples | {lifecycle.UNSEEN[0]},
        }
        return sorted(graphs[kind])

    def execute_command(
        self, name, run_command, graph_kind, ledger_kind, interrupted_rename=None, allows_pending=False
    ):
        """Return the command's result, or None if it was rejected or interrupted."""
        model, before = self.current, read_tree(self.directory)
        if ledger_kind == "foreign" and not model.has_deletions and allows_pending:
            return None  # To a model without deletions, any ledger is one with pending requests.
        ledger = {"matching": self.ledger, "none": None, "foreign": create_foreign_ledger()}[ledger_kind]
        try:
            with interrupt_rename(interrupted_rename):
                result = run_command(model.path, graph=self.get_graph(graph_kind), ledger=ledger)
        except kau.KauError:
            self.outcomes.add((name, "rejected"))
            assert read_tree(self.directory) == before
            is_current = allows_pending or (model.is_complete and model.request_count == len(self.requests))
            assert not (
                graph_kind in ("original", "current") and ledger_kind == "matching" and model.is_recorded and is_current
            )
            return None
        except InterruptedRename:
            self.outcomes.add((name, "interrupted"))
            assert read_tree(self.directory) | {self.ledger: None} == before | {self.ledger: None}
            return None
        self.outcomes.add((name, "succeeded"))
        assert graph_kind in ("original", "current")
        assert ledger_kind != "foreign"
        if ledger_kind == "matching" and not allows_pending:
            assert model.triples == self.remove_blocked(model.triples, self.requests)
        return result

    def record_model(self, **changes):
        self.current = replace(self.current, **changes)
        self.models.append(self.current)

    @rule(triples=TRIPLES, entities=ENTITIES, graph=GRAPH_KINDS, ledger=LEDGER_KINDS, rename=INTERRUPTED_RENAMES)
    def forget_triples(self, triples, entities, graph, ledger, rename):
        def run_command(model, graph, ledger):
            return kau.forget(model, graph, sorted(triples), entities=entities, ledger=ledger, out=output_path)

        output_path, ledger_before = self.create_path(), self.ledger.read_bytes()
        with mock.patch.object(forget, "unlearn_to_target", wraps=forget.unlearn_to_target) as unlearn_mock:
            result = self.execute_command("forget", run_command, graph, ledger, rename, allows_pending=True)
        if self.ledger.read_bytes() != ledger_before:
            self.requests.append((triples, entities))
        if result is None:
            return
        requests = [*(self.requests if ledger == "matching" else []), (triples, entities)]
        expected = self.remove_blocked(self.current.triples, requests)
        for call in unlearn_mock.call_args_list:
            request = call.args[1]
            assert set(request.original.vocabulary.decode(request.retain)) == expected
            assert set(request.original.vocabulary.decode(request.forget)) >= self.current.triples - expected
        assert {row[:3] for row in result.receipt if row.status == "deleted"} <= self.current.triples - expected
        assert {row[:3] for row in result.receipt} >= triples
        assert not set(entities) & set(result.model.vocabulary.entities)
        self.record_model(
            path=output_path,
            triples=expected,
            request_count=len(self.requests) if ledger == "matching" else self.current.request_count,
            has_deletions=True,
            is_recorded=self.current.is_recorded and ledger == "matching",
            is_complete=all(row.status != "too shallow" for row in result.receipt),
        )

    @rule(triples=TRIPLES, graph=GRAPH_KINDS, ledger=LEDGER_KINDS, rename=INTERRUPTED_RENAMES)
    def update_model(self, triples, graph, ledger, rename):
        def run_command(model, graph, ledger):
            return kau.update(model, sorted(triples), graph=graph, ledger=ledger, no_ledger=not ledger, out=output_path)

        output_path = self.create_path()
        with mock.patch.object(update, "_train_incident_entities", wraps=update._train_incident_entities) as train_mock:
            if self.execute_command("update", run_command, graph, ledger, rename) is None:
                return
        expected = self.current.triples | self.remove_blocked(triples, self.requests if ledger == "matching" else [])
        for call in train_mock.call_args_list:
            model, old_triples, new_triples = call.args[:3]
            assert {*model.vocabulary.decode(old_triples), *model.vocabulary.decode(new_triples)} == expected
        self.record_model(
            path=output_path, triples=expected, is_recorded=self.current.is_recorded and ledger == "matching"
        )

    @rule(format=st.sampled_from(["triples", "pykeen", "npy"]), graph=GRAPH_KINDS, ledger=LEDGER_KINDS)
    def export_and_import(self, format, graph, ledger):
        output_path = self.create_path()
        if not self.execute_command(
            "export", lambda model, **options: kau.export_model(model, format, output_path, **options), graph, ledger
        ):
            return
        if format != "npy":
            assert (
                read_triple_set(output_path) if format == "triples" else set(read_training_triples(output_path))
            ) == self.current.triples
        if format != "triples":
            kau.import_model(output_path, format, out=(imported := self.create_path()))
            self.record_model(path=imported)

    @rule(index=st.integers(0, 100))
    def roll_back(self, index):
        self.current = self.models[index % len(self.models)]

    @invariant()
    def check_model_and_ledger(self):
        assert kau.inspect(self.current.path)["training_hash"] == compute_hash(self.current.triples)
        recorded = {t for entry in kau.Ledger.load(self.ledger).entries for t in (*entry.facts, *entry.blocked.facts)}
        assert not self.remove_blocked(
            {triple for requested_triples, _ in self.requests for triple in requested_triples} - recorded,
            [((), entities) for _, entities in self.requests],
        )


def test_command_sequences_preserve_reference_training_set():
    options = settings(
        max_examples=40, stateful_step_count=20, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(0)(DeletionMachine), settings=options)
    assert DeletionMachine.outcomes >= {
        *((name, outcome) for name in ("forget", "update", "export") for outcome in ("succeeded", "rejected")),
        *((name, "interrupted") for name in ("forget", "update")),
    }
