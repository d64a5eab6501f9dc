rule table:
    input:
        lambda wildcards: plan.list_output_inputs(TABLES[wildcards.table]),
    output:
        report(
            f"{RESULTS}/tables/{{table}}.csv",
            caption="../report/caption.rst",
            category="Tables",
            labels={"table": "{table}"},
        ),
        f"{RESULTS}/tables/{{table}}.md",
        f"{RESULTS}/tables/{{table}}.tex",
    log:
        f"{RESULTS}/logs/table-{{table}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        kau=build_job_command,
        job=jobs.describe_table_job,
        caption=lambda wildcards: TABLES[wildcards.table].caption,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --measurements {input:q} --out {output:q}"


rule figure:
    input:
        lambda wildcards: plan.list_output_inputs(FIGURES[wildcards.figure]),
    output:
        report(
            f"{RESULTS}/figures/{{figure}}.png",
            caption="../report/caption.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
        f"{RESULTS}/figures/{{figure}}.pdf",
    log:
        f"{RESULTS}/logs/figure-{{figure}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        kau=build_job_command,
        job=jobs.describe_figure_job,
        caption=lambda wildcards: FIGURES[wildcards.figure].caption,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --measurements {input:q} --out {output:q}"


rule tables:
    input:
        TABLE_FILES,


rule figures:
    input:
        FIGURE_FILES,


rule collect:
    input:
        plan.list_measurements(plan.experiments),
        expand(rules.table.output, table=plan.tables),
        expand(rules.figure.output, figure=plan.figures),
    output:
        directory(f"{RESULTS}/collected"),
    log:
        f"{RESULTS}/logs/collect.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        kau=build_job_command,
        job=jobs.describe_collect_job,
    shell:
        "{params.kau} {params.job:q} {threads} {log:q} --files {input:q} --out {output:q}"
