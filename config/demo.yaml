# Every stage, in minutes and offline, on a small generated graph: `make demo`.

results: results/demo
datasets: [demo]
backbones: [transe]
methods: [kau, graphdpo-published, zerofisher-published]
seeds: [1, 2]
oracle_seeds: [0, 1]
bootstrap_resamples: 500

sources:
  demo:
    generate: {entities: 1500, relations: 12, triples: 20000}

models:
  transe:
    options: {dim: 48}
    training: {learning_rate: 0.002}

tuning: {trials: 4}

unlearners:
  # The paper's 96 directed triples are for 200 dimensions. At 48 the update sample would span every direction.
  kau:
    settings: {known: 15, stand_ins: 8}
  plain:
    search: {alpha: [0.8, 1.0], rate: [0.3, 0.5]}

grids:
  standard: {never_trained: [1], others: [0.04], n_rates: 2, epochs: 10}
  never_trained_only: {n_rates: 2, epochs: 10}
  calibration: {neighbours: [4, 16], epochs: 10}

experiments:
  depths: {targets: [0.5, 0.93], grid: standard}
  add_ons: {methods: [kau, graphdpo-published, graphdpo-published-sam], grid: standard}
  objectives: {methods: [kau, plain], grid: standard}
  ablations: {methods: [kau, known-only], grid: standard}
  training_seeds: {methods: [kau, graphdpo-published], grid: standard, n_seeds: 1, variations: {training-seed-3: null}}
  sensitivity:
    methods: [kau, graphdpo-published]
    grid: standard
    n_seeds: 1
    variations:
      {rate-quartered: null, uncalibrated-grid: null, neighbours-1: null, neighbours-64: null, depth-0.75: null,
       depth-1.25: null, mean-hinge: null, epochs-100: null, split-seed-2: null}
  beyond: {methods: [kau, overshoot], grid: standard, n_seeds: 2}
  controls: {methods: [kau, overshoot, nothing], targets: [0.93], n_oracles: 3}
  outside: {methods: [kau], targets: [0.93], n_oracles: 2}
