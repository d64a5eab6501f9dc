"""Memory and CPU limits, forked children, Python threads and the kernel cache."""

import os
import subprocess
import sys

import pytest
from conftest import ROOT

import kau
from kau.engine.fused import jit
from kau.support import limits

CONCURRENT_USE = """
import multiprocessing, sys
from concurrent.futures import ThreadPoolExecutor
for name in sys.argv[1:]:
    __import__(name)
import kau, numpy as np

ids = np.random.default_rng(0).integers(0, [2000, 8, 2000], (20000, 3))
triples = [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in ids]
kau.set_threads(2)
shared = kau.train(triples, dim=24, epochs=1)

def compute_results(_):
    kau.set_threads(2)
    weights = kau.train(triples, dim=24, epochs=1).weights.entity.square().numpy().tobytes()
    return weights, [kau.evaluate(shared, triples[index::20])["mrr"] for index in range(10)]

expected = compute_results(0)
with ThreadPoolExecutor(3) as threads:
    assert list(threads.map(compute_results, range(3))) == [expected] * 3
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(compute_results, range(2)).get(200) == [expected] * 2
print("equal")
"""


def run_python(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GOMP_", "OMP_"))}
    command = [sys.executable, "-c", *arguments]
    process = subprocess.run(command, cwd=ROOT, env=environment | variables, capture_output=True, text=True)
    return process.stdout + process.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="requires fork")
@pytest.mark.parametrize(("first_import", "layer"), [("kau", "default"), ("torch", "default"), ("kau", "workqueue")])
def test_threads_and_forked_children_produce_equal_results(first_import, layer):
    assert run_python(CONCURRENT_USE, first_import, NUMBA_THREADING_LAYER=layer).startswith("equal")


def test_import_shortens_openmp_spinning_unless_policy_is_set():
    code = "import kau, os; print(os.environ.get('GOMP_SPINCOUNT'))"
    assert (run_python(code), run_python(code, OMP_WAIT_POLICY="active")) == ("2000\n", "None\n")


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": "300000000", "job/step/memory.max": "max", "job/cpu.max": "50000 100000"}),
        (
            "4:memory:/hidden\n1:cpu,cpuacct:/hidden",
            {
                "memory/memory.limit_in_bytes": "300000000",
                "cpu/cpu.cfs_quota_us": "100",
                "cpu/cpu.cfs_period_us": "100",
            },
        ),
    ],
)
def test_cgroup_limits_memory_and_cpus(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(limits, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(limits, "_CGROUP_MEMBERSHIP", tmp_path / "membership")
    assert limits.count_available_cpus() == 1
    with pytest.raises(kau.KauError, match=r"cgroup allows 0\.3 GB"):
        kau.train([("a", "r", "b")])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_address_space_limit_rejects_large_file(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(3 * 10**8)
    code = "import resource, sys, kau; resource.setrlimit(resource.RLIMIT_AS, (4 << 30, -1)); kau.inspect(sys.argv[1])"
    assert "`ulimit -v` leaves" in run_python(code, tmp_path / "large", OPENBLAS_NUM_THREADS="1")


@pytest.mark.parametrize("is_directory_blocked", [False, True])
def test_kernel_runs_after_failed_cache_write(is_directory_blocked, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        attempts.append(True)
        raise OSError(28, "No space left on device")

    attempts = []
    monkeypatch.setattr(jit, "_get_cache_directory", lambda: tmp_path)
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", raise_disk_full)
    if is_directory_blocked:
        (tmp_path / "only").touch()
    assert jit.compile_function(lambda value: value + 1)(2) == 3
    assert bool(attempts) != is_directory_blocked
