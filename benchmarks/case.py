"""Run one case in a separate process, to isolate its peak memory. Arguments: THREADS MODULE.FUNCTION ARGUMENT..."""

import importlib
import json
import os
import sys

from benchmarks.peak_memory import get_peak_bytes

if __name__ == "__main__":
    thread_count, case_name, *arguments = sys.argv[1:]
    # Peers run with their default environment, except in the case that measures them with huge pages.
    # `import kau` changes nothing once torch is loaded, but the parent process has exported its variables.
    if not case_name.startswith("ours."):
        os.environ.pop("GOMP_SPINCOUNT", None)
        os.environ["THP_MEM_ALLOC_ENABLE"] = str(int(case_name.endswith("_huge_pages")))
        importlib.import_module("torch")
    importlib.import_module("kau").set_threads(int(thread_count))
    module_name, function_name = case_name.split(".")
    results = getattr(importlib.import_module(f"benchmarks.{module_name}"), function_name)(*arguments)
    peak_bytes = get_peak_bytes()
    print(json.dumps(results | {"peak_gb": peak_bytes / 1e9}))
