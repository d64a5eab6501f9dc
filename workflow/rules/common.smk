import os
import shlex
import shutil
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

import kau
from kau.graph.datasets import SPLIT_NAMES
from kau.study.catalog import FIGURES, MEASUREMENT_FILES, TABLES
from kau.study.jobs import JobDescriber
from kau.study.plan import WILDCARD_CONSTRAINTS, Plan
from kau.study.resources import ResourceEstimator
from kau.support.errors import KauError

try:
    plan = Plan(config)
    jobs = JobDescriber(plan)
    estimator = ResourceEstimator(plan.config)
except KauError as error:
    sys.exit(f"Error in the config:\n{error}")

RESULTS = plan.root
SETTING = plan.setting_directory
TABLE_FILES = expand(f"{RESULTS}/tables/{{table}}.csv", table=plan.tables)
FIGURE_FILES = expand(f"{RESULTS}/figures/{{figure}}.pdf", figure=plan.figures)
ERROR_DIRECTORY = Path(RESULTS, "logs/errors")
ENVIRONMENT = f"{workflow.basedir}/envs/environment.yaml"
# Snakemake's default job rate limit. A lower limit was set by the user, and stays in effect.
DEFAULT_MAX_JOBS = 100
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
if USES_CONDA:
    # For envs/environment.post-deploy.sh.
    os.environ.update(KAU_PACKAGE_DIRECTORY=str(Path(kau.__file__).resolve().parent))


def build_job_command(wildcards, threads):
    """Return the command that every rule runs. The flags after it are the parameters of the stage's `run_stage`.

    Snakemake does not track a parameter that takes `threads`, so moving the environment reruns nothing.
    """
    return shlex.join(["python" if USES_CONDA else sys.executable, "-m", "kau.study", RESULTS])


wildcard_constraints:
    **WILDCARD_CONSTRAINTS,


onstart:
    # This imports torch, which planning and dry runs do not need.
    from kau.study.validation import validate_config

    shutil.rmtree(ERROR_DIRECTORY, ignore_errors=True)
    try:
        validate_config(plan.config)
        if workflow.local_exec:
            estimator.check_local_memory()
    except KauError as error:
        sys.exit(f"Error in the config:\n{error}")
    # The rate limit starts a timer that never stops for each finished job, and 300 of them use a quarter of a core.
    # No option disables it, and a longer timespan delays every exit by that timespan.
    if workflow.local_exec and getattr(workflow.scheduler.job_rate_limiter, "max_jobs", 0) >= DEFAULT_MAX_JOBS:
        workflow.scheduler.job_rate_limiter = None
    # Delete stale tables and figures, so that they cannot be mistaken for the results of a failed run.
    for job in workflow.dag.needrun_jobs():
        if job.rule.name in ("table", "figure"):
            for file in job.output:
                Path(file).unlink(missing_ok=True)


onerror:
    # Print the causes last, because Snakemake's long error report would scroll them off the screen.
    for message in sorted({file.read_text(encoding="utf-8") for file in ERROR_DIRECTORY.glob("*.txt")}):
        print(f"\n{message}", file=sys.stderr)
