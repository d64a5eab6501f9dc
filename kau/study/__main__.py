"""Run one job of the workflow: `python -m kau.study RESULTS JOB THREADS LOG [--name FILE...]...`

Each `--name` and each of the job's settings is a parameter of the stage's `run_stage`. The names of outputs start with
`out`.
"""

import gc
import importlib
import json
import logging
import os
import sys
import traceback
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import ConfigDict, validate_call

from kau.engine.factory import set_threads
from kau.study.provenance import record_provenance
from kau.support.checkpoints import CheckpointManager
from kau.support.errors import DamagedFileError, KauError
from kau.support.files import write_text
from kau.support.logs import redirect_logs
from kau.support.plugins import load_plugin


def _check_package_directory() -> None:
    """Raise `KauError` if this job imports a different copy of kau than the workflow, as a conda environment can."""
    actual = Path(__file__).resolve().parents[1]
    if Path(expected := os.environ.get("KAU_PACKAGE_DIRECTORY", actual)) != actual:
        raise KauError(
            f"this job imports kau from {actual}, and the workflow from {expected}; use another --conda-prefix"
        )


def run_job(results_directory: str, description: str, threads: str, *file_arguments: str) -> None:
    """Run one stage and record the provenance of its outputs.

    Args:
        results_directory: The config's `results`.
        description: The job's JSON description, from `Jobs`.
        threads: The thread count, as a decimal string.
        file_arguments: `--name` flags, each followed by its file paths.
    """
    _check_package_directory()
    job = json.loads(description)
    files: dict[str, list[Path]] = {}
    for argument in file_arguments:
        if argument.startswith("--"):
            paths = files[argument[2:].replace("-", "_")] = []
        else:
            paths.append(Path(argument))
    inputs, outputs = (
        [path for name, paths in files.items() if name.startswith("out") == is_output for path in paths]
        for is_output in (False, True)
    )
    if "compute" in job["settings"]:
        set_threads(int(threads))
    for plugin in job["plugins"]:
        load_plugin(plugin)
    run_stage = importlib.import_module(f"kau.study.stages.{job['stage']}").run_stage
    # Imports allocate a million objects and no garbage. Scanning them took a fifth of a short job's run time.
    gc.freeze()
    gc.enable()

    type_hints = get_type_hints(run_stage)
    arguments: dict[str, Any] = {name: paths[0] if type_hints[name] is Path else paths for name, paths in files.items()}
    checkpoints = CheckpointManager(outputs[0], description, inputs) if "checkpoints" in type_hints else None
    run_validated_stage = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(run_stage)
    run_validated_stage(**job["settings"], **arguments, **({"checkpoints": checkpoints} if checkpoints else {}))
    record_provenance(Path(results_directory), job, inputs, outputs)
    if checkpoints:
        checkpoints.discard()


def run_logged_job(results_directory: str, description: str, threads: str, log_file: str, *file_arguments: str) -> int:
    """Call `run_job` with its output redirected to `log_file`, and return the exit status.

    An error is also printed to stderr and saved under `logs/errors`, which the workflow prints when it exits.
    """
    try:
        with (
            Path(log_file).open("w", encoding="utf-8") as file,
            redirect_stdout(file),
            redirect_logs(file, logging.INFO),
        ):
            run_job(results_directory, description, threads, *file_arguments)
    except DamagedFileError as error:
        message = f"Error: {error}. Delete it and run again, and the workflow will recreate it."
    except KauError as error:
        message = f"Error: {error}"
    except OSError as error:
        message = f"Error: {error.filename or log_file}: {error.strerror or error}"
    except Exception:
        message = traceback.format_exc()
    else:
        return 0
    print(message, file=sys.stderr)
    # The disk may be full.
    with suppress(OSError), Path(log_file).open("a", encoding="utf-8") as file:
        print(message, file=file)
    with suppress(KauError):
        write_text(Path(results_directory, "logs/errors", f"{os.getpid()}.txt"), f"{message}\n")
    return 1


if __name__ == "__main__":
    gc.disable()
    exit_status = run_logged_job(*sys.argv[1:])
    gc.freeze()
    sys.exit(exit_status)
