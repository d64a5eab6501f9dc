# All the facts of random entities, 1% of the graph.
# snakemake --cores 4 results/entities/tables/verdicts.csv --configfile config/dev.yaml config/requests/entities.yaml

results: results/entities
split: {forget: 0.01, request: entities}
