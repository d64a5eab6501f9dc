#!/usr/bin/env bash
# Print running, success or failed for an OpenPBS or PBS Pro job id.
# A server without a job history rejects `qstat -x` for every job, so that option is used only when qstat suggests it.
report=$(qstat -f "$1" 2>&1)
if grep -q 'Job has finished' <<<"$report"; then
    report=$(qstat -f -x "$1" 2>&1)
fi
if grep -q 'Unknown Job Id' <<<"$report"; then
    # The job has ended and its status is lost. Snakemake still fails it if an output is missing.
    echo success
elif ! grep -q 'job_state = F' <<<"$report"; then
    # This includes an unreachable server. A resubmitted job would race with the one that is still running.
    echo running
elif grep -q 'Exit_status = 0$' <<<"$report"; then
    echo success
else
    echo failed
fi
