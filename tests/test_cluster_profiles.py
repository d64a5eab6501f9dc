"""The command lines that the cluster profiles submit, and the job states that they report, with mock schedulers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

SETTING_DIRECTORY = "results/runs/fb15k-237/split-0/forget-0.1/transe/paper-hinge/train-0"
SEEDS = range(21, 28)


def create_mock_commands(directory, scripts):
    """Write each shell script into `directory`, and return an environment that finds them first."""
    for name, script in scripts.items():
        (directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (directory / name).chmod(0o755)
    return os.environ | {"PATH": f"{directory}{os.pathsep}{os.environ['PATH']}"}


def record_submissions(directory, profile, device):
    """Return the arguments with which the seven seeds of one method are submitted. The mock rejects each job."""
    for name in ("../../../split.safetensors", "original/model.safetensors", "kau/trials.json"):
        (file := (directory / SETTING_DIRECTORY / name).resolve()).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    record = f'echo "$@" >> "{directory}/submitted"; exit 1'
    scripts = {"qsub": record, "sbatch": record, "sinfo": "echo 'main*'", "sacct": "", "squeue": "", "scontrol": ""}
    command = [
        *(Path(sys.executable).with_name("snakemake"), "--snakefile", ROOT / "Snakefile"),
        *(f"{SETTING_DIRECTORY}/kau/depth-0.93/seed-{seed}/model.safetensors" for seed in SEEDS),
        *("--profile", ROOT / "workflow/profiles" / profile, "--allowed-rules", "unlearn", "--retries", "0"),
        *(
            "--seconds-between-status-checks",
            "1",
            "--slurm-no-account",
            "--slurm-init-seconds-before-status-checks",
            "1",
        ),
        *("--config", f"device={device}"),
    ]
    environment = create_mock_commands(directory, scripts)
    process = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, timeout=120)
    assert (directory / "submitted").exists(), process.stderr
    return (directory / "submitted").read_text().splitlines()


@pytest.mark.parametrize(
    ("profile", "device", "gpu_requests"),
    [("cluster", "cpu", []), ("cluster", "cuda", ["ngpus=1"]), ("slurm", "cuda", ["--gpus=1"])],
)
def test_seed_group_is_one_job_with_at_most_one_gpu(profile, device, gpu_requests, tmp_path):
    (submission,) = record_submissions(tmp_path, profile, device)
    assert [
        word for word in submission.replace(":", " ").split() if word.startswith(("ngpus", "--gpus"))
    ] == gpu_requests


FINISHED = "echo 'qstat: 7.pbs Job has finished, use -x or -H to obtain historical job information' >&2; exit 35"
NO_HISTORY = "echo 'qstat: PBS is not configured to maintain job history' >&2; exit 1"
UNREACHABLE = "echo 'qstat: cannot connect to server pbs (errno=111)' >&2; exit 2"


@pytest.mark.parametrize(
    ("current_reply", "history_reply", "expected"),
    [
        ("echo '    job_state = R'", NO_HISTORY, "running"),
        ("echo 'qstat: Unknown Job Id 7.pbs' >&2; exit 153", NO_HISTORY, "success"),
        (UNREACHABLE, UNREACHABLE, "running"),
        (FINISHED, UNREACHABLE, "running"),
        (FINISHED, "echo '    job_state = F'; echo '    Exit_status = 0'", "success"),
        (FINISHED, "echo '    job_state = F'; echo '    Exit_status = 271'", "failed"),
    ],
)
def test_pbs_status_reports_job_state(current_reply, history_reply, expected, tmp_path):
    environment = create_mock_commands(
        tmp_path, {"qstat": f'if [ "$2" = -x ]; then {history_reply}; else {current_reply}; fi'}
    )
    command = [ROOT / "workflow/profiles/cluster/pbs-status.sh", "7.pbs"]
    assert subprocess.check_output(command, env=environment, text=True) == f"{expected}\n"
