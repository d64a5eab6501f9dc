# yaml-language-server: $schema=../workflow/schemas/config.schema.json
# The paper's experiments. config/README.md explains every key.

results: results
datasets: [fb15k-237, codex-l]
backbones: [transe, transh, rotate]
# The paper's three methods, then our strengthened forms of its baselines.
methods: [kau, graphdpo-published, zerofisher-published, graphdpo, zerofisher]
only: null
seeds: [21, 22, 23, 24, 25, 26, 27]
oracle_seeds: [0, 1, 2]
full_grid_on_every_seed: false
bootstrap_resamples: 2000

device: cpu
engine: auto
threads: null

split:
  seed: 0
  forget: 0.1
  request: facts
  never_trained: 0.022
  probe: 1000
  development: 9000
  retain_development: 3000
  retain_report: 10000

# The losses and the updates' levels are those that the `calibration` table chose on `dev`.
models:
  transe:
    recipe: paper-hinge
    update:
      - {neighbours: 4, rate: [0.015625, 0.03125, 0.0625, 0.125]}
      - {neighbours: 16, rate: [0.125, 0.25, 0.5, 1]}
  transh:
    recipe: paper-hinge
    update:
      - {neighbours: 1, rate: [0.015625, 0.03125, 0.0625, 0.125]}
      - {neighbours: 16, rate: [0.125, 0.25, 0.5, 1]}
  rotate:
    recipe: paper-hinge
    update:
      - {neighbours: 4, rate: [0.5, 1, 2, 4]}
      - {neighbours: 16, rate: [1, 2, 4, 8]}
  transe-strong: {backbone: transe, recipe: strong}

tuning: {trials: 12, seed: 0, deepest: 1.3}

unlearners:
  # Up to 96 directed triples per entity. The pool of `stand_ins` is first refreshed in epoch 6.
  kau:
    settings: {epochs: 12, utility: 0.2, known: 64, stand_ins: 32}
    search: {alpha: [0.7, 0.8, 0.9], preservation: [4, 8], rate: [0.35, 0.4]}
    # RotatE's embedding norms grow during training, so every method needs higher rates there.
    backbones:
      transh: {search: {alpha: [0.5, 0.55, 0.6], rate: [0.28, 0.32]}}
      rotate: {search: {alpha: [1.0, 1.1, 1.2], preservation: [2, 4], rate: [6, 7]}}
  graphdpo-published:
    method: graphdpo_published
    settings: {epochs: 16}
    search: {huber: [0.001, 0.003], preference: [0.003, 0.01], rate: [0.5, 0.7, 1]}
    backbones:
      rotate: {search: {huber: [0.00001, 0.0001], preference: [0.0003, 0.001], rate: [3, 4, 5]}}
  zerofisher-published:
    method: zerofisher_published
    settings: {epochs: 16}
    search: {damping: [0, 0.02], gamma: [0.1, 1, 10], scale: [1, 10]}
  # Our strengthened forms.
  graphdpo:
    settings: {epochs: 16, own_moments: true}
    search: {preference: [3, 10], rate: [0.24, 0.27, 0.3], utility_rate: [0.6, 1]}
    backbones:
      rotate:
        settings: {huber: 0.00001}
        search: {preference: [10, 100], rate: [2.4, 2.7, 3], utility_rate: [3, 5]}
  zerofisher:
    settings: {epochs: 14, signal: score}
    search: {damping: [1, 1.25, 1.5, 1.75], stride: [0.018, 0.021, 0.024]}
    backbones:
      rotate: {search: {stride: [0.04, 0.045, 0.05]}}

  # Add-ons (§5.4), to either form of GraphDPO.
  graphdpo-published-ntk: {extends: graphdpo-published, method: graphdpo_published_ntk}
  graphdpo-published-sam: {extends: graphdpo-published, method: graphdpo_published_sam, search: {radius: [0.01, 0.03]}}
  graphdpo-published-tar: {extends: graphdpo-published, method: graphdpo_published_tar, search: {update_rate: [0.3, 1]}}
  graphdpo-ntk: {extends: graphdpo, method: graphdpo_ntk}
  graphdpo-sam: {extends: graphdpo, method: graphdpo_sam, search: {radius: [0.01, 0.03]}}
  graphdpo-tar: {extends: graphdpo, method: graphdpo_tar, search: {update_rate: [0.3, 1]}}

  # Alternative objectives (Tables 2 and 18). All but plain and one-shot keep KAU's score preservation.
  no-anticipation:
    method: plain
    settings: {epochs: 8, utility: 0.2}
    search: {alpha: [0.25, 0.3, 0.4], preservation: [3, 6], rate: [0.16, 0.19, 0.22]}
  plain: {extends: no-anticipation, settings: {preservation: 0}, search: {alpha: [0.16, 0.19, 0.22], rate: [0.1]}}
  projection: {extends: no-anticipation, method: projection}
  sam: {extends: no-anticipation, method: sam, search: {radius: [0.01, 0.03]}}
  sam-gp: {extends: no-anticipation, method: sam_gp, search: {radius: [0.01, 0.03]}}
  weight-distance: {extends: no-anticipation, method: weight_distance, search: {repulsion: [1, 4]}}
  connectivity: {extends: no-anticipation, method: connectivity, search: {midway: [0.5, 1]}}
  unrolled: {extends: no-anticipation, method: unrolled, search: {update_size: [0.01, 0.03]}}
  one-shot: {method: one_shot, settings: {epochs: 14}, search: {ridge: [0.05, 0.5], stride: [0.02, 0.03]}}

  # Ablations (Table 17), then the constructions of B.11.
  no-preservation: {extends: kau, settings: {preservation: 0}}
  anchor: {extends: kau, method: kau_anchor, search: {preservation: [30, 100]}}
  no-forgetting: {extends: kau, method: kau_no_forgetting, match_depth: false}
  known-only: {extends: kau, settings: {stand_ins: 0}}
  unseen-only: {extends: kau, settings: {known: 0}}
  signed: {extends: kau, method: kau_signed}
  per-entity: {extends: kau, method: kau_per_entity}
  first-order: {extends: kau, method: kau_first_order}
  expected: {extends: kau, method: kau_expected}
  no-minimum: {extends: kau, method: kau_no_minimum}
  own-levels: {extends: kau, method: kau_own_levels}
  two-rounds: {extends: kau, method: kau_two_rounds}
  live-features: {extends: kau, method: kau_live_features}
  # A smaller update sample than KAU's, and more solver iterations.
  small-draw: {extends: kau, settings: {known: 12, stand_ins: 6}}
  full-draw: {extends: kau, settings: {iterations: 15}}

  # This project's method, which needs no tuning, and the controls.
  overshoot: {}
  kau-fine-tuned: {extends: kau, method: kau_fine_tuned, settings: {epochs: 1, kau_epochs: 8}}
  nothing: {settings: {epochs: 1}, match_depth: false}
  rescaled:
    settings: {epochs: 6, steps: 3, alpha: 1.5, utility: 0}
    search: {rate: [1.0, 1.4]}
    match_depth: false
  overdone: {method: plain, settings: {epochs: 1, steps: 30, alpha: 3, rate: 5, utility: 0}, match_depth: false}
  noise: {settings: {epochs: 12}, search: {stride: [0.06, 0.09]}}
  fine-tune: {method: fine_tune, settings: {epochs: 3}, search: {rate: [3, 8]}, match_depth: false}
  short-retrain: {method: short_retrain, settings: {passes: 8, rate: 3}, match_depth: false}

# A grid without neighbours or rates takes them from each backbone's `update`.
grids:
  standard: {never_trained: [0.333333, 0.666667, 1], others: [0, 0.04], epochs: 20, seed: 0}
  short: &short {never_trained: [1], others: [0.04], n_rates: 2}
  never_trained_only: {never_trained: [1], neighbours: [0], others: [0]}
  calibration:
    never_trained: [1]
    neighbours: [1, 4, 16]
    others: [0]
    rate: [0.015625, 0.03125, 0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8]
  # For the sensitivity table. `uncalibrated` lowers the oracle's retained MRR.
  slower: {<<: *short, rate_factor: 0.25}
  faster: {<<: *short, rate_factor: 4}
  uncalibrated: {never_trained: [1], neighbours: [1, 4], others: [0.04], rate: [0.5, 1, 2, 5]}
  one_neighbour: {<<: *short, neighbours: [1]}
  many_neighbours: {<<: *short, neighbours: [64]}

experiments:
  calibration: {grid: calibration, losses: [mean_hinge, hinge], n_datasets: 1}
  main: {}
  depths: {targets: [0.5, 0.75, 0.93, 1.25], grid: short, n_datasets: 1, n_seeds: 3}
  never_trained: {grid: never_trained_only, n_datasets: 1, n_backbones: 1}
  add_ons:
    methods: [kau, graphdpo-published, graphdpo-published-ntk, graphdpo-published-sam, graphdpo-published-tar]
    <<: {grid: short, n_datasets: 1, n_seeds: 3}
  objectives:
    methods: [kau, no-anticipation, plain, projection, sam, sam-gp, weight-distance, connectivity, unrolled, one-shot]
    <<: &variants {grid: short, n_datasets: 1, n_backbones: 1, n_seeds: 3}
  ablations:
    methods: [kau, no-anticipation, no-preservation, anchor, no-forgetting, known-only, unseen-only, signed, per-entity,
              first-order, expected, no-minimum, own-levels, two-rounds, live-features, small-draw, full-draw]
    <<: *variants
  diagnostics: {inspections: [diagnose], n_datasets: 1, n_backbones: 1}
  training_seeds:
    <<: *variants
    variations:
      reference: {}
      training-seed-2: {assumption: training seed, training_seed_offset: 100}
      training-seed-3: {assumption: training seed, training_seed_offset: 200}
  sensitivity:
    <<: *variants
    variations:
      reference: {}
      rate-quartered: {assumption: update rate, grid: slower}
      rate-quadrupled: {assumption: update rate, grid: faster}
      uncalibrated-grid: {assumption: update rate, grid: uncalibrated}
      neighbours-1: {assumption: neighbours, grid: one_neighbour}
      neighbours-64: {assumption: neighbours, grid: many_neighbours}
      depth-0.75: {assumption: depth, target: 0.75}
      depth-1.25: {assumption: depth, target: 1.25}
      mean-hinge: {assumption: loss, training: {loss: mean_hinge}}
      epochs-100: {assumption: original's epochs, training: {epochs: 100}}
      split-seed-2: {assumption: split seed, split_seed_offset: 100}
  beyond: {methods: [kau, kau-fine-tuned, overshoot], grid: short, n_datasets: 1, n_seeds: 3}
  controls:
    methods: [kau, overshoot, short-retrain, fine-tune, noise, nothing, rescaled, overdone]
    <<: &examined {grid: null, targets: [1], examination: grid, n_datasets: 1, n_seeds: 1}
  outside: {<<: *examined, methods: [kau, overshoot], examination: outside, n_backbones: 1, n_oracles: 3}

sources:
  # Toutanova and Chen, 2015. Microsoft Research Data License: for research use.
  fb15k-237:
    size: {entities: 14541, triples: 272115}
    url: https://raw.githubusercontent.com/DeepGraphLearning/KnowledgeGraphEmbedding/2e440e0f9c687314d5ff67ead68ce985dc446e3a/data/FB15k-237
    sha256:
      train: 6e4c2782169af21e9743f3b1d200886f5d595bf6bc504ec1351720949c5cdfae
      valid: cf6309010852f6a8d47a45df830a426415d1ee6f7a3970a8376ff1fb81db4a5c
      test: 5711cf41623ceb4eacc50eb6108a3ca6565c7492e3caaf82a3e355cc660d1574
  # Safavi and Koutra, EMNLP 2020. MIT licence.
  codex-s:
    size: {entities: 2034, triples: 32888}
    url: https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-s
    sha256:
      train: 64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59
      valid: 3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c
      test: 27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1
  codex-m:
    size: {entities: 17050, triples: 185584}
    url: https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-m
    sha256:
      train: d99c3437ab51690391a26d96976adf6e5494dba7ef6902e77000551bfa566556
      valid: 11c323096367354940846b9ed940c5dabddc1d20a70474222babe7e7fd28b28d
      test: 0575ce05e4ce915e395bb4f708e8df9547989dd4c8c71407cbfd78c19daffcf7
  codex-l:
    size: {entities: 77951, triples: 551193}
    url: https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-l
    sha256:
      train: 4f2a696eb192a5fb076551b363a09a753565da7e4b7962202907309d39bf5f17
      valid: f0119a22dc663e8df4a942cde7404927935b0c42e5a8980f5fb48ac6886e416f
      test: 2d8188d6f199fc548c8e5fb97336a7ffd079240fc84c0425ed9c29d39bfdab8d
  # Dettmers et al., AAAI 2018. WordNet 3.0 licence.
  wn18rr:
    size: {entities: 40943, triples: 86835}
    url: https://raw.githubusercontent.com/DeepGraphLearning/KnowledgeGraphEmbedding/2e440e0f9c687314d5ff67ead68ce985dc446e3a/data/wn18rr
    sha256:
      train: 038612e783c215ee5f3ca9fbfca27b8d0739be1028fe4ee7c174aecf0b83d5df
      valid: 453ce7202afa58094a04d2b1560ee2b02660f1c260b32ce6651c8ccedd1028ab
      test: 0383bceaaa1096cf3c03ec021ed0048068e2355dbfc0239b292cefdac821cec5
