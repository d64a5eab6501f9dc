rule grid:
    input:
        split=plan.split,
        release=f"{SETTING}/{{release}}/model.safetensors",
    output:
        f"{SETTING}/{{release}}/grid-{{grid}}.safetensors",
    log:
        f"{SETTING}/{{release}}/grid-{{grid}}.log",
    benchmark:
        f"{SETTING}/{{release}}/grid-{{grid}}.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("grid"),
    params:
        kau=build_job_command,
        job=jobs.describe_grid_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q} --release {input.release:q}"
        " --out {output:q}"


rule select:
    input:
        unpack(plan.get_audit_inputs),
        split=plan.split,
        original=f"{plan.original}/model.safetensors",
    output:
        plan.audit,
    log:
        f"{plan.audit}.log",
    benchmark:
        f"{plan.audit}.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("select"),
    params:
        kau=build_job_command,
        job=jobs.describe_select_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q} --original {input.original:q}"
        " --releases {input.releases:q} --grids {input.grids:q} --oracles {input.oracles:q}"
        " --oracle-grid {input.oracle_grid:q} --out {output:q}"


rule statistics:
    input:
        unpack(plan.get_statistics_inputs),
    output:
        [f"{plan.measurement_directory}/{file}" for file in MEASUREMENT_FILES],
    log:
        f"{RESULTS}/logs/statistics-{{experiment}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        kau=build_job_command,
        job=jobs.describe_statistics_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --audits {input.audits:q} --records {input.records:q}"
        " --out {output:q}"


rule inspect:
    input:
        unpack(plan.get_inspection_inputs),
        split=plan.split,
        original=f"{plan.original}/model.safetensors",
        audit=plan.audit,
    output:
        plan.inspection,
    log:
        f"{plan.inspection}.log",
    benchmark:
        f"{plan.inspection}.benchmark.tsv"
    conda:
        ENVIRONMENT
    threads: estimator.get_threads
    resources:
        **estimator.get_resources("inspect"),
    params:
        kau=build_job_command,
        job=jobs.describe_inspect_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --split {input.split:q} --original {input.original:q}"
        " --audit {input.audit:q} --releases {input.releases:q} --records {input.records:q}"
        " --oracles {input.oracles:q} --out {output:q}"


rule gather:
    input:
        plan.list_inspections,
    output:
        f"{plan.measurement_directory}/{{finding}}.csv",
    log:
        f"{RESULTS}/logs/gather-{{experiment}}-{{finding}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        kau=build_job_command,
        job=jobs.describe_gather_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --inspections {input:q} --out {output:q}"
