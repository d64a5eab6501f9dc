CANDIDATE_LOSSES = plan.config.experiments["calibration"].losses


rule train_candidate:
    input:
        split=plan.split,
    output:
        model=f"{SETTING}/calibration/{{loss}}/model.safetensors",
        record=f"{SETTING}/calibration/{{loss}}/record.json",
    log:
        f"{SETTING}/calibration/{{loss}}/train.log",
    benchmark:
        f"{SETTING}/calibration/{{loss}}/train.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("train"),
    params:
        kau=build_job_command,
        job=jobs.describe_train_candidate_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q}"
        " --out {output.model:q} --out-record {output.record:q}"


rule calibrate:
    input:
        split=plan.split,
        oracles=[f"{SETTING}/calibration/{loss}/model.safetensors" for loss in CANDIDATE_LOSSES],
    output:
        plan.calibration,
    log:
        f"{plan.calibration}.log",
    benchmark:
        f"{plan.calibration}.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("grid"),
    params:
        kau=build_job_command,
        job=jobs.describe_calibrate_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q} --oracles {input.oracles:q}"
        " --out {output:q}"


rule gather_cells:
    input:
        [plan.calibration.format(**job) for job in plan.list_calibrations()],
    output:
        f"{RESULTS}/measurements/calibration/cells.csv",
    log:
        f"{RESULTS}/logs/gather-calibration-cells.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        kau=build_job_command,
        job=jobs.describe_gather_cells_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --inspections {input:q} --out {output:q}"
