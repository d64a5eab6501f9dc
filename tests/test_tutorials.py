"""Run the `sh` blocks of the tutorials, and check the relative links of the documentation."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

import kau

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("config/*.md"), *ROOT.glob("docs/*.md")])
FENCED_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
BLOCK_SEPARATOR = "=== end of tutorial block ==="
TIMEOUT_SECONDS = 900  # Includes compiling the kernels on a busy machine.


def run_tutorial(page_name, directory):
    """Run the page's `sh` blocks in one shell in `directory`, and return each block's stdout by its source."""
    text = (ROOT / "docs" / page_name).read_text(encoding="utf-8")
    blocks = [source for language, source in FENCED_BLOCK.findall(text) if language == "sh"]
    script = "".join(f"{source}echo '{BLOCK_SEPARATOR}'\n" for source in blocks)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYSTOW_HOME": str(directory / ".pystow"),  # PyKEEN's data directory.
        "OMP_NUM_THREADS": "1",
    }
    environment.pop("KAU_DATA", None)
    process = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return dict(zip(blocks, process.stdout.split(f"{BLOCK_SEPARATOR}\n")[:-1], strict=True))


def get_output(outputs, command):
    """Return the stdout of the only block whose source contains `command`."""
    (output,) = [stdout for source, stdout in outputs.items() if command in source]
    return output


def read_triples(path):
    return {tuple(line.split("\t")) for line in path.read_text(encoding="utf-8").splitlines()}


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.+)$", FENCED_BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_broken_links(page):
    """Return the relative link targets in `page` whose file or anchor does not exist."""
    prose = FENCED_BLOCK.sub("", page.read_text(encoding="utf-8"))
    broken_links = []
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        relative_path, _, anchor = target.partition("#")
        path = page.parent / relative_path if relative_path else page
        if not path.exists() or (anchor and anchor not in list_anchors(path)):
            broken_links.append(target)
    return broken_links


def test_workflow_tutorial_produces_table1_and_reuses_models(tmp_path):
    outputs = run_tutorial("tutorial-workflow.md", tmp_path)

    table_directory = tmp_path / "study/results/tutorial/tables"
    table = pd.read_csv(table_directory / "table1.csv", index_col="method")
    assert list(table.index) == ["original", "oracle", "kau"]
    original, oracle, release = (row for _, row in table.iterrows())
    assert original["forget_mrr"] > 1.5 * oracle["forget_mrr"]
    assert release["depth"] == pytest.approx(0.93, abs=0.25)
    assert release["retain_mrr"] > 0.9 * original["retain_mrr"]
    assert oracle[["leak", "rer", "leak_full"]].tolist() == [0, 0, 0]
    assert release["leak_full"] > 0
    assert "tiny (generated)" in (table_directory / "table1.md").read_text(encoding="utf-8")
    assert len(get_output(outputs, "import pandas").splitlines()) == 1 + len(table)

    planned_rules = re.findall(r"^(?:local)?rule (\w+):", get_output(outputs, "--dry-run"), re.MULTILINE)
    assert sorted(planned_rules) == ["grid", "select", "statistics", "table", "tune", "unlearn"]


def test_deletion_tutorial_removes_request_from_exported_model(tmp_path):
    from pykeen.triples import TriplesFactory

    outputs = run_tutorial("tutorial-deletion.md", tmp_path)
    training_triples, requested_triples, later_triples = (
        read_triples(tmp_path / name) for name in ("train.tsv", "request.tsv", "later.tsv")
    )
    assert (len(requested_triples), len(later_triples)) == (260, 652)
    assert "corruptions=1" in get_output(outputs, "kau import")

    receipt = pd.read_csv(tmp_path / "private/receipt.csv")
    assert set(receipt[["head", "relation", "tail"]].itertuples(index=False, name=None)) == requested_triples
    assert set(receipt["status"]) == {"deleted"}
    assert receipt["implied_by"].notna().any()
    ledger = json.loads((tmp_path / "private/ledger.json").read_text(encoding="utf-8"))
    assert (len(ledger["entries"]), len(ledger["updates"])) == (1, 1)

    audit_output = get_output(outputs, "kau audit")
    statuses = dict(re.findall(r"^  (\w+) +(passed|failed|inconclusive)", audit_output, re.MULTILINE))
    assert audit_output.startswith("Inconclusive"), audit_output
    assert statuses["depth"] == statuses["leak"] == "inconclusive", audit_output
    assert statuses["test"] == statuses["neighbours"] == "passed", audit_output
    assert "<html" in (tmp_path / "private/audit.html").read_text(encoding="utf-8")
    assert "Left out 5 " in get_output(outputs, "kau update")

    def compute_mrr(model_name, triples_name):
        filters = [tmp_path / name for name in ("train.tsv", "later.tsv", "test.tsv")]
        model = kau.load(tmp_path / f"{model_name}.safetensors")
        return kau.evaluate(model, tmp_path / triples_name, filters=filters)["mrr"]

    for model_name in ("release", "updated"):
        assert compute_mrr(model_name, "request.tsv") < compute_mrr("original", "request.tsv") - 0.05
        assert compute_mrr(model_name, "test.tsv") > 0.95 * compute_mrr("original", "test.tsv")
    assert compute_mrr("updated", "later.tsv") > compute_mrr("release", "later.tsv")

    factory = TriplesFactory.from_path_binary(tmp_path / "pykeen-updated/training_triples")
    assert set(map(tuple, factory.triples.tolist())) == (training_triples - requested_triples) | later_triples

    # PyKEEN's scores increase with plausibility. Retained triples are the reference for any global shift.
    def compute_score_gap(directory_name):
        model = torch.load(tmp_path / directory_name / "trained_model.pkl", weights_only=False)
        requested_ids = factory.map_triples(pd.DataFrame(sorted(requested_triples)).to_numpy(str))
        return (model.predict_hrt(requested_ids).mean() - model.predict_hrt(factory.mapped_triples).mean()).item()

    assert compute_score_gap("pykeen-updated") < compute_score_gap("pykeen-original")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    assert find_broken_links(page) == []


def test_link_check_reports_missing_file_and_anchor(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `kau` command\n"
        "[a](#the-kau-command) [b](page.md#comment) [c](missing.md) [d](https://example.org/missing.md)\n"
        "```sh\n# comment\n```\n",
        encoding="utf-8",
    )
    assert find_broken_links(page) == ["page.md#comment", "missing.md"]
