"""The ledger's integrity under editing and concurrent writers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import write_triples
from lifecycle import GRAPH, NEW, REQUEST_A, REQUEST_B

import kau


def test_ledger_records_deletions_and_updates(shell):
    ledger = kau.Ledger.load("led.json")
    assert [set(entry.facts) for entry in (*ledger.entries, *ledger.updates)] == [set(REQUEST_A), set(NEW)]
    ledger.save("copy.json")
    assert Path("copy.json").read_bytes() == Path("led.json").read_bytes()


def remove_first_triple(document):
    for key in ("facts", "before", "after"):
        document["entries"][0][key].pop(0)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (remove_first_triple, "does not match its checksum"),
        (lambda document: document["entries"][0]["facts"].append(REQUEST_B[0]), "does not match its checksum"),
        (lambda document: document["updates"][0]["facts"].append(REQUEST_A[0]), "does not match its checksum"),
        (lambda document: document["entries"].clear(), "entries were removed"),
        (lambda document: document.pop("sha256"), "'sha256' is missing"),
        (lambda document: document.update(entries=7), "edited or damaged"),
        (lambda document: document.update(version=3), "upgrade kau"),
    ],
)
def test_edited_ledger_is_rejected(shell, edit, message):
    edit(document := json.loads(Path("led.json").read_text()))
    Path("led.json").write_text(json.dumps(document))
    shell.assert_rejected("forget r1.st --graph g.tsv --facts B.tsv --ledger led.json --out o", message)


def test_reformatted_ledger_is_accepted(shell):
    Path("pretty.json").write_text(json.dumps(json.loads(Path("led.json").read_text()), indent=2, sort_keys=True))
    assert kau.Ledger.load("pretty.json") == kau.Ledger.load("led.json")


def test_ledger_save_rejects_dropping_entries(shell):
    with pytest.raises(kau.KauError, match="2 entries that this ledger lacks"):
        kau.Ledger().save("led.json")


def test_concurrent_requests_preserve_all_ledger_entries(shell):
    requests, processes = [GRAPH[20 * index : 20 * (index + 1)] for index in range(8)], []
    for index, request in enumerate(requests):
        write_triples(f"{index}.tsv", request)
        arguments = (
            f"forget m.st --graph g.tsv --facts {index}.tsv --ledger shared/led.json --out {index}.st --threads 1"
        )
        command = [sys.executable, "-c", "from kau.cli import main; main()", *arguments.split()]
        processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    assert [process.wait() for process in processes] == [0] * 8
    entries = kau.Ledger.load("shared/led.json").entries
    assert len(entries) == 8
    assert {triple for entry in entries for triple in entry.facts} == set(GRAPH[:160])
    # Each process also applied the requests that were recorded before it acquired the lock.
    assert sorted(kau.inspect(f"{index}.st")["requests"] for index in range(8)) == list(range(1, 9))
