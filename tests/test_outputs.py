"""Outputs do not overwrite unrelated files, and files that list deleted triples are private."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import read_tree
from lifecycle import GRAPH, REQUEST_A, REQUEST_B, assert_forgotten

import kau

FORGET_A, FORGET_B = (f"forget m.st --graph g.tsv --facts {name}.tsv" for name in "AB")
AUDIT = "audit r1.st --original m.st --graph g.tsv --facts A.tsv --retrain 0"


def get_mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize(
    "command",
    [
        f"{FORGET_B} --out nodir/../m.st",
        f"{FORGET_B} --out link",
        f"{FORGET_B} --out hard-link",
        f"{FORGET_A} --facts B.tsv --out o --receipt B.tsv",
        "update m.st new.tsv --graph g.tsv --out nodir/../new.tsv",
        "export r1.st --format triples --graph g.tsv --ledger led.json --out g.tsv",
        "export r1.st --format openke --ledger led.json --out led.json",
        f"{AUDIT} --ledger led.json --report led.json",
    ],
)
def test_input_is_not_overwritten_even_with_force(shell, command):
    Path("link").symlink_to("m.st")
    Path("hard-link").hardlink_to("m.st")
    shell.assert_rejected(f"{command} --force", "also an input")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{FORGET_B} --out o --receipt led.json", "is not a kau receipt"),
        (f"{FORGET_B} --out led.json", "is not a model"),
        (f"{AUDIT} --report led.json", "is not a kau audit report"),
        ("train A.tsv --epochs 1 --out C.tsv", "is not a model"),
        ("export m.st --format triples --graph g.tsv --out led.json", "is not a triples file"),
        ("export m.st --format triples --graph g.tsv --out C.tsv", "has other triples"),
        (f"{FORGET_B} --out r1.st", "1 deletion request(s) that the new model would lack"),
        (f"{FORGET_B} --out o --receipt r1.csv", "100 deletion(s) that the new receipt would lack"),
        (f"{FORGET_A} --ledger led.json --method nothing --set epochs=1 --out r1.st", "would lack"),
        ("train g.tsv --epochs 1 --out r1.st", "would lack"),
        ("update m.st new.tsv --graph g.tsv --out u1.st", "would lack"),
        ("import tables --format npy --out r1.st", "would lack"),
        ("export r1.st --format npy --out tables", "would be replaced"),
    ],
)
def test_unrelated_file_is_overwritten_only_with_force(shell, command, message):
    shell.run_command("export m.st --format npy --out tables")
    shell.assert_rejected(command, message)
    before = read_tree(shell.directory)
    shell.run_command(f"{command} --force", expected_status=3 if "nothing" in command else 0)
    assert read_tree(shell.directory) != before


def test_device_is_never_replaced(shell):
    os.mkfifo("pipe")
    shell.assert_rejected(f"{FORGET_B} --out o --receipt pipe --force", "a device or a pipe")


def test_repeated_command_with_ledger_preserves_first_deletion(shell):
    shell.run_command(f"{FORGET_B} --ledger led.json --out r1.st --receipt r1.csv")
    assert_forgotten("r1.st", REQUEST_A)
    assert_forgotten("r1.st", REQUEST_B)
    assert len(Path("r1.csv").read_text().splitlines()) == 1 + len(REQUEST_A + REQUEST_B)


def test_identical_command_may_be_repeated(shell):
    for _ in range(2):
        assert "100 deleted" in shell.run_command(f"{FORGET_B} --out o --receipt o.csv")


def test_output_follows_symbolic_links(shell):
    Path("private").mkdir()
    Path("led.json").rename("private/led.json")
    for name in ("led.json", "r2.st"):
        Path(name).symlink_to(f"private/{name}")
    shell.run_command("forget r1.st --graph g.tsv --facts B.tsv --ledger led.json --out r2.st")
    assert Path("led.json").is_symlink()
    assert Path("r2.st").is_symlink()
    assert len(kau.Ledger.load("private/led.json").entries) == kau.inspect("private/r2.st")["requests"] == 2


def test_files_with_deleted_triples_are_private(shell):
    shell.run_command(f"{FORGET_B} --out o --ledger a/led.json --receipt b/receipt.csv")
    shell.run_command(f"{AUDIT} --report c/audit.html")
    assert [get_mode(path) for path in ("a/led.json", "b/receipt.csv", "c/audit.html")] == [0o600] * 3
    assert [get_mode(path) for path in "abc"] == [0o700] * 3
    assert get_mode("o") == get_mode("g.tsv")


def test_rewritten_file_keeps_mode_unless_it_exposes_deleted_triples(shell):
    for name, mode in {"r1.st": 0o600, "led.json": 0o660, "r1.csv": 0o644}.items():
        Path(name).chmod(mode)
    shell.run_command(f"{FORGET_B} --ledger led.json --out r1.st --receipt r1.csv")
    assert [get_mode(name) for name in ("r1.st", "led.json", "r1.csv")] == [0o600, 0o660, 0o600]


def test_only_stale_temporary_files_are_removed(shell):
    with subprocess.Popen([sys.executable, "-c", ""]) as exited_process:
        exited_process.wait()
    stale_paths = [Path(f".partial-{exited_process.pid}-{name}") for name in ("led.json", "old.csv")]
    active_paths = [Path(f".partial-{os.getppid()}-led.json"), Path(f".partial-{exited_process.pid}-on-another-host")]
    for path in stale_paths + active_paths:
        path.write_text("deleted triples")
    os.utime(stale_paths[1], (0, 0))
    shell.run_command(f"{FORGET_B} --ledger led.json --out o")
    assert sorted(Path().glob(".partial-*")) == sorted(active_paths)


def test_full_disk_changes_no_output(shell, monkeypatch):
    def write_bytes(path, content, write=Path.write_bytes):
        if path.name.endswith("r2.st"):
            raise OSError(28, "No space left on device")
        return write(path, content)

    before = read_tree(shell.directory)
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    with pytest.raises(kau.KauError, match=r"cannot write r2\.st: No space"):
        kau.forget("r1.st", GRAPH, REQUEST_B, ledger="led.json", out="r2.st", receipt="r2.csv")
    assert read_tree(shell.directory) == before
