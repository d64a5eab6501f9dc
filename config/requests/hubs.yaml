# All the facts of the entities that have the most, at least 2% of the graph.
# snakemake --cores 4 results/hubs/tables/verdicts.csv --configfile config/dev.yaml config/requests/hubs.yaml

results: results/hubs
split: {forget: 0.02, request: hubs}
