# 1% of the facts in one request.
# snakemake --cores 4 results/one-percent/tables/verdicts.csv --configfile config/dev.yaml config/requests/one-percent.yaml

results: results/one-percent
split: {forget: 0.01}
