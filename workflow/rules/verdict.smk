rule examine:
    input:
        split=plan.split,
        original=f"{plan.original}/model.safetensors",
        release=f"{SETTING}/{{release}}/model.safetensors",
    output:
        f"{SETTING}/{{release}}/examination-{{kind}}.safetensors",
    log:
        f"{SETTING}/{{release}}/examination-{{kind}}.log",
    benchmark:
        f"{SETTING}/{{release}}/examination-{{kind}}.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("examine"),
    params:
        kau=build_job_command,
        job=jobs.describe_examine_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q} --original {input.original:q}"
        " --release {input.release:q} --out {output:q}"


rule judge:
    input:
        unpack(plan.get_verdict_inputs),
    output:
        checks=f"{plan.measurement_directory}/checks.csv",
        stresses=f"{plan.measurement_directory}/stresses.csv",
    log:
        f"{RESULTS}/logs/judge-{{experiment}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        kau=build_job_command,
        job=jobs.describe_judge_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --references {input.references:q} --records {input.records:q}"
        " --examinations {input.examinations:q} --out-checks {output.checks:q} --out-stresses {output.stresses:q}"
