rule download:
    output:
        [f"{plan.data}/{part}.txt" for part in SPLIT_NAMES],
    log:
        f"{plan.data}/download.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        kau=build_job_command,
        job=jobs.describe_download_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --out {output:q}"


rule split:
    input:
        unpack(plan.get_triples_files),
    output:
        plan.split,
    log:
        f"{plan.split}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimator.get_resources("split"),
    params:
        kau=build_job_command,
        job=jobs.describe_split_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --train {input.train:q} --valid {input.valid:q}"
        " --test {input.test:q} --out {output:q}"
