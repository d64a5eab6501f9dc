# snakemake --profile workflow/profiles/slurm all
# Add your site's settings with: --default-resources slurm_account=NAME slurm_partition=NAME

executor: slurm
jobs: 100
# The most that one submitted job may ask for.
cores: 8
local-cores: 1
latency-wait: 60
retries: 2
keep-going: true
rerun-incomplete: true

# A method's seeds take seconds each, so several are submitted as one job.
groups:
  - unlearn=releases
group-components:
  - releases=7
# A group's jobs then share one GPU in turn, instead of requesting one each.
resources:
  - gpu=1
set-resource-scopes:
  - gpu=local
