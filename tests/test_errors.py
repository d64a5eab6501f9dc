"""A failure produces one error message and leaves no partial output."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import create_plan, get_trained_model

import kau
from kau.graph.datasets import SPLIT_NAMES, DatasetSource, fetch_dataset
from kau.study.__main__ import run_logged_job


@pytest.mark.parametrize("backbone", ["transe", "rotate", "distmult"])
def test_diverged_training_raises_error_and_writes_no_model(backbone, tmp_path):
    (tmp_path / "facts").write_text("a\tr\tb\nb\tr\tc\n")
    with pytest.raises(kau.KauError, match="diverged"):
        kau.train(tmp_path / "facts", backbone, recipe=kau.Recipe(learning_rate=1e30, epochs=3), out=tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_job_reports_corrupt_model_and_writes_nothing(split, tmp_path, capsys):
    split.save(tmp_path / "split")
    get_trained_model("transe").save(tmp_path / "model")
    (tmp_path / "model").write_bytes((tmp_path / "model").read_bytes()[:-9])
    settings = {"grid": create_plan().config.resolve_grid("short", "transe").model_dump(), "compute": {}}
    relative_arguments = [
        argument for name in ("split", "release", "out") for argument in (f"--{name}", name.replace("release", "model"))
    ]
    arguments = [argument if argument.startswith("--") else str(tmp_path / argument) for argument in relative_arguments]
    job = json.dumps({"stage": "grid", "settings": settings, "plugins": []})
    assert run_logged_job(str(tmp_path), job, "1", str(tmp_path / "log"), *arguments) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "truncated or damaged. Delete it" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content_length", "message"), [(1000, "could not download"), (6, "does not have the checksum")]
)
def test_download_removes_truncated_or_corrupt_file(content_length, message, tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(content_length))
            self.end_headers()
            self.wfile.write(b"a\tb\tc\n")

    monkeypatch.delenv("KAU_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        source = DatasetSource(
            url=f"http://127.0.0.1:{server.server_port}", sha256=dict.fromkeys(SPLIT_NAMES, "0" * 64)
        )
        with pytest.raises(kau.KauError, match=message):
            fetch_dataset("mine", source, tmp_path)
    assert not list(tmp_path.iterdir())
