# Overrides for dev.yaml: this project's method, the controls and the verdict, on two graphs.
# snakemake --cores 4 results/dev/tables/{beyond,verdicts,outside}.csv --configfile config/dev.yaml config/dev-beyond.yaml

datasets: [fb15k-237, codex-s]
backbones: [transe, transe-strong, transh, rotate]
oracle_seeds: [11]
experiments:
  beyond: {n_datasets: 2}
  controls: {n_datasets: 2}
  outside: {n_backbones: 2}
