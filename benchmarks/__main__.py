"""Run the cases that are not yet in results/benchmarks/cases.json, and write the tables in docs/speed.md."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from llvmlite.binding import get_host_cpu_name
from tabulate import tabulate

from benchmarks.workloads import CONFIG, OUTPUT_DIRECTORY, get_split_path
from kau.study.provenance import get_versions
from kau.support.files import read_json, write_json, write_text

_PAGE_PATH = Path(__file__).parents[1] / "docs/speed.md"
_CACHE_PATH = OUTPUT_DIRECTORY / "cases.json"
GRAPHS = ["codex-s", "fb15k-237", "generated-codex-l"]
_WORKLOADS = list(product(GRAPHS, CONFIG.backbones))
Rows = Iterator[dict[str, str]]
_THREAD_COUNT = 2
"""The number of threads of a case, unless its table specifies another."""


def run_case(name: str, *arguments: str, thread_count: int = _THREAD_COUNT) -> dict[str, float]:
    """Return the measurements of the case `name`, a `module.function`, from the cache or from a new process."""
    key = " ".join([str(thread_count), name, *arguments])
    results = read_json(_CACHE_PATH) if _CACHE_PATH.exists() else {}
    if key not in results:
        if arguments and not name.startswith("reading.") and not get_split_path(arguments[0]).exists():
            # In a separate process, because a child inherits its parent's peak memory.
            code = f"from benchmarks.workloads import load_split; load_split({arguments[0]!r})"
            subprocess.run([sys.executable, "-c", code], check=True)
        command = [sys.executable, "-W", "ignore", "-m", "benchmarks.case", *key.split()]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        results[key] = json.loads(output.splitlines()[-1])
        print(key, results[key], flush=True)
        write_json(_CACHE_PATH, results)
    return results[key]


def generate_training_rows() -> Rows:
    """Yield the time of a training step in kau and its peers, for each graph and backbone."""
    for workload in _WORKLOADS:
        result = run_case("ours.measure_training", *workload)
        pykeen_ms = run_case("peers.measure_pykeen_training", *workload)["ms"]
        yield _label_workload(workload) | {
            "PyKEEN ms": f"{pykeen_ms:.1f}",
            "with huge pages": f"{run_case('peers.measure_pykeen_training_huge_pages', *workload)['ms']:.1f}",
            "lean torch ms": f"{run_case('peers.measure_torch_training', *workload)['ms']:.1f}",
            "kau ms": f"{result['all_ms']:.2f}",
            "× PyKEEN": f"{pykeen_ms / result['all_ms']:.1f}",
            "first epoch alone": f"{pykeen_ms / result['first_ms']:.1f}",
            "kau s in all": f"{result['all_seconds']:.1f}",
        }


def generate_ranking_rows() -> Rows:
    """Yield the ranking throughput of kau and its peers, for each graph and backbone."""
    for workload in _WORKLOADS:
        kau_per_second = run_case("ours.measure_ranking", *workload)["per_second"]
        pykeen_result = run_case("peers.measure_pykeen_ranking", *workload)
        cdist_per_second = (
            run_case("peers.measure_cdist_ranking", *workload)["per_second"] if workload[1] == "transe" else None
        )
        yield _label_workload(workload) | {
            "PyKEEN (batch)": f"{pykeen_result['per_second']:,.0f} ({pykeen_result['batch_size']})",
            "kau": f"{kau_per_second:,.0f}",
            "× PyKEEN": f"{kau_per_second / pykeen_result['per_second']:,.0f}",
            "× `cdist`": f"{kau_per_second / cdist_per_second:.0f}" if cdist_per_second else "",
        }


def generate_single_thread_rows() -> Rows:
    """Yield kau's speed-ups with one thread over PyKEEN with two."""
    workload = "fb15k-237", "transe"
    training_result = run_case("ours.measure_training", *workload, thread_count=1)
    queries_per_second = run_case("ours.measure_ranking", *workload, thread_count=1)["per_second"]
    pykeen_ms = run_case("peers.measure_pykeen_training", *workload)["ms"]
    pykeen_per_second = run_case("peers.measure_pykeen_ranking", *workload)["per_second"]
    yield _label_workload(workload) | {
        "training × PyKEEN": f"{pykeen_ms / training_result['all_ms']:.1f}",
        "first epoch alone": f"{pykeen_ms / training_result['first_ms']:.1f}",
        "ranking × PyKEEN": f"{queries_per_second / pykeen_per_second:.0f}",
    }


def generate_unlearning_rows() -> Rows:
    """Yield the time of each method's first epoch, of a checkpoint and of an update, and the peak memory."""
    for workload in _WORKLOADS:
        methods = {method: run_case("ours.measure_unlearning", *workload, method) for method in CONFIG.methods}
        update = run_case("ours.measure_update", *workload)
        jobs = [
            *methods.values(),
            update,
            run_case("ours.measure_training", *workload),
            run_case("ours.measure_ranking", *workload),
        ]
        yield _label_workload(workload) | {
            **{f"{method} s": f"{result['seconds']:.1f}" for method, result in methods.items()},
            "checkpoint s": f"{methods['kau']['checkpoint_seconds']:.2f}",
            "update s": f"{update['seconds']:.1f}",
            "peak GB": f"{max(job['peak_gb'] for job in jobs):.2f}",
        }


def generate_release_rows() -> Rows:
    """Yield the time of a complete release, compared with retraining in kau and in PyKEEN."""
    for *workload, method in product(["fb15k-237"], CONFIG.backbones, ["kau", "overshoot"]):
        result = run_case("ours.measure_release", *workload, method)
        step_times_ms = (
            run_case("ours.measure_training", *workload)["all_ms"],
            run_case("peers.measure_pykeen_training", *workload)["ms"],
        )
        kau_seconds, pykeen_seconds = (ms * result["steps"] / 1000 for ms in step_times_ms)
        yield _label_workload(workload) | {
            "method": method,
            "s": f"{result['seconds']:.1f}",
            "our retraining s": f"{kau_seconds:.1f}",
            "of ours": f"1/{kau_seconds / result['seconds']:.1f}",
            "PyKEEN's retraining s": f"{pykeen_seconds:.0f}",
            "of PyKEEN's": f"1/{pykeen_seconds / result['seconds']:.0f}",
            "peak GB": f"{result['peak_gb']:.2f}",
        }


def generate_request_rows() -> Rows:
    """Yield the time of a small deletion request, by interface and by source of the depth estimate."""
    for workload in [*product(GRAPHS, ["transe"]), *product(["fb15k-237"], CONFIG.backbones[1:])]:
        result = run_case("ours.measure_request", *workload)
        yield _label_workload(workload) | {
            f"{interface}, {depth_source}": f"{result[f'{interface.lower()}_{depth_source}']:.1f}"
            for interface, depth_source in product(("API", "command"), ("sketch", "holdout"))
        }


def generate_scaling_rows() -> Rows:
    """Yield the time and the peak memory of one epoch on a graph and on one ten times as large."""
    for label, case_name, extra_arguments, key in (
        ("training", "ours.measure_training", [], "first_seconds"),
        ("KAU", "ours.measure_unlearning", ["kau"], "seconds"),
    ):
        small_result, large_result = (
            run_case(case_name, graph, "transe", *extra_arguments) for graph in ("generated-1x", "generated-10x")
        )
        yield {
            "one epoch of": label,
            "1× s": f"{small_result[key]:.1f}",
            "10× s": f"{large_result[key]:.1f}",
            "ratio": f"{large_result[key] / small_result[key]:.1f}",
            "1× peak GB": f"{small_result['peak_gb']:.2f}",
            "10× peak GB": f"{large_result['peak_gb']:.2f}",
        }


def generate_reading_rows() -> Rows:
    """Yield the throughput and the memory of reading the human gene graphs, building them if they are missing."""
    if not (OUTPUT_DIRECTORY / "human-genes-pubmed/train.txt").exists():
        subprocess.run([sys.executable, "-m", "benchmarks.human_genes", OUTPUT_DIRECTORY], check=True)
    for graph in ("human-genes", "human-genes-pubmed"):
        result = run_case("reading.measure_reading", str(OUTPUT_DIRECTORY / graph / "train.txt"))
        yield {
            "graph": graph,
            "triples": f"{result['triples']:,}",
            "file MB": f"{result['file_bytes'] / 1e6:.0f}",
            "triples a second": f"{result['triples'] / result['seconds']:,.0f}",
            "added peak MB": f"{result['added_bytes'] / 1e6:.0f}",
            "× file size": f"{result['added_bytes'] / result['file_bytes']:.1f}",
        }


def generate_start_up_rows() -> Rows:
    """Yield the duration of each start-up command."""
    for command, seconds in run_case("ours.measure_start_up").items():
        if command != "peak_gb":
            yield {"command": f"`{command}`", "seconds": f"{seconds:.2f}"}


def generate_machine_rows() -> Rows:
    """Yield the CPU and the library versions."""
    yield {"CPU": get_host_cpu_name(), **{name: str(get_versions()[name]) for name in ("python", "torch", "numba")}}


def _label_workload(workload: Sequence[str]) -> dict[str, str]:
    return dict(zip(("graph", "backbone"), workload, strict=True))


if __name__ == "__main__":
    # The keys are the markers in docs/speed.md.
    tables = {
        "machine": generate_machine_rows,
        "training": generate_training_rows,
        "ranking": generate_ranking_rows,
        "one_thread": generate_single_thread_rows,
        "unlearning": generate_unlearning_rows,
        "release": generate_release_rows,
        "request": generate_request_rows,
        "scaling": generate_scaling_rows,
        "reading": generate_reading_rows,
        "start_up": generate_start_up_rows,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tables, default=tables, help="later tables use training's models")
    for name in parser.parse_args().only:
        text = tabulate(list(tables[name]()), "keys", "github", disable_numparse=True)
        section_pattern = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
        page = re.sub(section_pattern, rf"\g<1>\n{text}\n\n\g<2>", _PAGE_PATH.read_text(), count=1, flags=re.DOTALL)
        write_text(_PAGE_PATH, page)
