# For any scheduler whose submit command takes a script and prints a job id. As it stands it is for OpenPBS and PBS Pro.
# snakemake --profile workflow/profiles/cluster all

executor: cluster-generic
# `ngpus` is a site's own resource, so only a job that needs a GPU names it.
cluster-generic-submit-cmd: >-
  qsub -V -j oe -o .snakemake/log/
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb$([ {resources.gpu} = 0 ] || echo :ngpus={resources.gpu})
  -l walltime={resources.runtime}:00
cluster-generic-cancel-cmd: qdel
# Without a status command, a job that the scheduler kills is waited for without end.
cluster-generic-status-cmd: pbs-status.sh
jobs: 100
cores: 8
local-cores: 1
latency-wait: 60
retries: 2
keep-going: true
rerun-incomplete: true

groups:
  - unlearn=releases
group-components:
  - releases=7
# A group's jobs then share one GPU in turn, instead of requesting one each.
resources:
  - gpu=1
set-resource-scopes:
  - gpu=local
