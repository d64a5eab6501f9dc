rule train:
    input:
        split=plan.split,
    output:
        model=f"{SETTING}/{{trained}}/model.safetensors",
        record=f"{SETTING}/{{trained}}/record.json",
    log:
        f"{SETTING}/{{trained}}/train.log",
    benchmark:
        f"{SETTING}/{{trained}}/train.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("train"),
    params:
        kau=build_job_command,
        job=jobs.describe_train_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q}"
        " --out {output.model:q} --out-record {output.record:q}"
