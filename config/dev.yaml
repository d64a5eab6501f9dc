# For exploring settings: another split, other seeds, 3 tuning trials and the 4 strongest of the 48 updates.
# snakemake --cores 4 results/dev/tables/table1.csv --configfile config/dev.yaml

results: results/dev
datasets: [fb15k-237]
seeds: [31, 32, 33]
oracle_seeds: [11, 12]
split: {seed: 1}
tuning: {seed: 10, trials: 3}
grids:
  standard: {never_trained: [1], others: [0], n_rates: 2, seed: 1}
experiments:
  training_seeds: {grid: standard, n_seeds: 1}
