"""The source digests that decide which of the workflow's jobs run again."""

import json
from types import SimpleNamespace

import pytest
from conftest import create_plan

from kau.study import digests, jobs

FILES = {
    "kau/__init__.py": "from kau.exported import First\nfrom kau.unused import Second\n",
    "kau/exported.py": "from .inner import First\n",
    "kau/inner/__init__.py": "from ..leaf import First\n",
    "kau/leaf.py": "First = 1\n",
    "kau/unused.py": "Second = 2\n",
}


def compute_digest(monkeypatch, directory, files):
    monkeypatch.setattr(digests, "_ROOT", directory)
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return digests.compute_source_digest((), (directory / "plugin.py",))


@pytest.mark.parametrize("plugin", ["from kau import First", "import kau\nkau.First()"])
@pytest.mark.parametrize(("edited_file", "is_changed"), [("kau/leaf.py", True), ("kau/unused.py", False)])
def test_digest_follows_reexports_and_relative_imports(plugin, edited_file, is_changed, tmp_path, monkeypatch):
    files = FILES | {"plugin.py": plugin}
    before = compute_digest(monkeypatch, tmp_path / "before", files)
    after = compute_digest(monkeypatch, tmp_path / "after", files | {edited_file: files[edited_file] + "value = 3\n"})
    assert (before != after) == is_changed


def test_digest_is_stable_across_python_versions(tmp_path, monkeypatch):
    source = 'import os\nclass A:\n    """Text."""\n    def f(self, *, a, b=None):\n'
    source += '        return f"{a!r:>{b}} {b[\'é\']}", {**a}, u"x"\n'
    assert compute_digest(monkeypatch, tmp_path, {"plugin.py": source}) == "f3862012467077a3"


def test_job_digest_covers_method_wrapped_by_in_requests(monkeypatch):
    monkeypatch.setattr(jobs, "compute_source_digest", lambda modules, _: modules)
    entry = {"method": "in_requests", "settings": {"method": "zerofisher"}}
    wildcards = SimpleNamespace(method="stream", backbone="transe", recipe="paper-hinge")
    job = json.loads(jobs.JobDescriber(create_plan(unlearners={"stream": entry})).describe_tune_job(wildcards))
    assert "kau.unlearning.methods.zerofisher" in job["source"]
