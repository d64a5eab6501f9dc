rule tune:
    input:
        split=plan.split,
        original=f"{plan.original}/model.safetensors",
        oracle=f"{plan.oracles[0]}/model.safetensors",
    output:
        f"{SETTING}/{{method}}/trials.json",
    log:
        f"{SETTING}/{{method}}/tune.log",
    benchmark:
        f"{SETTING}/{{method}}/tune.benchmark.tsv"
    # The longest chains of jobs start here.
    priority: 1
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("tune"),
    params:
        kau=build_job_command,
        job=jobs.describe_tune_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q} --original {input.original:q}"
        " --oracle {input.oracle:q} --out {output:q}"


rule unlearn:
    input:
        split=plan.split,
        original=f"{plan.original}/model.safetensors",
        trials=f"{SETTING}/{{method}}/trials.json",
    output:
        model=f"{SETTING}/{{method}}/depth-{{target}}/seed-{{seed}}/model.safetensors",
        record=f"{SETTING}/{{method}}/depth-{{target}}/seed-{{seed}}/record.json",
    log:
        f"{SETTING}/{{method}}/depth-{{target}}/seed-{{seed}}/unlearn.log",
    benchmark:
        f"{SETTING}/{{method}}/depth-{{target}}/seed-{{seed}}/unlearn.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("unlearn"),
    params:
        kau=build_job_command,
        job=jobs.describe_unlearn_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q} --original {input.original:q}"
        " --trials {input.trials:q} --out {output.model:q} --out-record {output.record:q}"
