# The reference run: the paper's split and seeds, with this project's method in addition to the others.
# CoDEx-M replaces CoDEx-L and is labelled as CoDEx-M. `scripts/reference-run` runs it block by block.
# snakemake --cores 4 collect --configfile config/reference.yaml

results: results/reference-run
datasets: [fb15k-237, codex-m]
methods: [kau, graphdpo-published, zerofisher-published, graphdpo, zerofisher, overshoot]
experiments:
  depths: {methods: [kau, graphdpo-published, zerofisher-published]}
