# 1% of the facts, asked for 100 at a time. The requests are pooled, since one is too small to measure.
# snakemake --cores 4 results/small/tables/beyond.csv --configfile config/dev.yaml config/requests/small.yaml

results: results/small
backbones: [transe]
split: {forget: 0.01, probe: 600, development: 900}
oracle_seeds: [11]
unlearners:
  overshoot-small: {method: in_requests}
  plain-small:
    method: in_requests
    settings: {method: plain}
    search:
      each:
        - &plain {epochs: 2, alpha: 0.15, rate: 0.5, utility: 0.02, own_moments: true, preservation: 0}
        - {<<: *plain, rate: 0.45}
        - {<<: *plain, rate: 0.4}
  # Depth is noisy on so few facts, so a shallower release is there to bracket overshoot's.
  plain-shallow: {method: in_requests, settings: {method: plain, each: {<<: *plain, alpha: 0.11, rate: 0.3}}}
experiments:
  beyond: {methods: [plain-small, plain-shallow, overshoot-small], n_seeds: 1}
