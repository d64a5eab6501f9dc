# Kernel-Anticipated Unlearning (arXiv:2610.31075), from download to tables and figures.

from snakemake.utils import min_version

min_version("9.27")


configfile: f"{workflow.basedir}/config/config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"


rule all:
    input:
        TABLE_FILES,
        FIGURE_FILES,


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/calibration.smk"
include: "workflow/rules/unlearning.smk"
include: "workflow/rules/audit.smk"
include: "workflow/rules/verdict.smk"
include: "workflow/rules/results.smk"
