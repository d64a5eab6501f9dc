backbones:
- rotate
bootstrap_resamples: 2000
datasets:
- fb15k-237
device: cpu
engine: auto
experiments:
  ablations:
    examination: null
    grid: short
    inspections: []
    methods:
    - kau
    - no-anticipation
    - no-preservation
    - anchor
    - no-forgetting
    - known-only
    - unseen-only
    - signed
    - per-entity
    - first-order
    - expected
    - no-minimum
    - own-levels
    - two-rounds
    - live-features
    - full-draw
    n_backbones: 1
    n_datasets: 1
    n_oracles: 4
    n_seeds: 3
    targets:
    - 1.0
  add_ons:
    examination: null
    grid: short
    inspections: []
    methods:
    - kau
    - graphdpo
    - graphdpo-ntk
    - graphdpo-sam
    - graphdpo-tar
    n_backbones: null
    n_datasets: 1
    n_oracles: 4
    n_seeds: 3
    targets:
    - 1.0
  beyond:
    examination: null
    grid: short
    inspections: []
    methods:
    - kau
    - overshoot
    n_backbones: null
    n_datasets: 1
    n_oracles: 4
    n_seeds: 3
    targets:
    - 1.0
  controls:
    examination: grid
    grid: null
    inspections: []
    methods:
    - kau
    - overshoot
    - short-retrain
    - fine-tune
    - noise
    - nothing
    - rescaled
    - overdone
    n_backbones: null
    n_datasets: 1
    n_oracles: 4
    n_seeds: 1
    targets:
    - 1.0
  depths:
    examination: null
    grid: short
    inspections: []
    methods:
    - kau
    - graphdpo
    - zerofisher
    n_backbones: null
    n_datasets: 1
    n_oracles: 4
    n_seeds: 3
    targets:
    - 0.5
    - 0.75
    - 1.0
    - 1.25
  diagnostics:
    examination: null
    grid: standard
    inspections:
    - diagnose
    methods: null
    n_backbones: 1
    n_datasets: 1
    n_oracles: 4
    n_seeds: null
    targets:
    - 1.0
  main:
    examination: null
    grid: standard
    inspections: []
    methods: null
    n_backbones: null
    n_datasets: null
    n_oracles: 4
    n_seeds: null
    targets:
    - 1.0
  never_trained:
    examination: null
    grid: never_trained_only
    inspections: []
    methods: null
    n_backbones: 1
    n_datasets: 1
    n_oracles: 4
    n_seeds: null
    targets:
    - 1.0
  objectives:
    examination: null
    grid: short
    inspections: []
    methods:
    - kau
    - no-anticipation
    - plain
    - projection
    - sam
    - sam-gp
    - weight-distance
    - connectivity
    - unrolled
    - one-shot
    n_backbones: 1
    n_datasets: 1
    n_oracles: 4
    n_seeds: 3
    targets:
    - 1.0
  outside:
    examination: outside
    grid: null
    inspections: []
    methods:
    - kau
    - overshoot
    n_backbones: 1
    n_datasets: 1
    n_oracles: 3
    n_seeds: 1
    targets:
    - 1.0
full_grid_on_every_seed: false
grids:
  never_trained_only:
    epochs: 20
    neighbours:
    - 0
    never_trained:
    - 1.0
    others:
    - 0.0
    rate:
    - 0.5
    - 1.0
    - 2.0
    - 5.0
    seed: 0
  short:
    epochs: 20
    neighbours:
    - 1
    - 4
    never_trained:
    - 1.0
    others:
    - 0.04
    rate:
    - 1.0
    - 5.0
    seed: 0
  standard:
    epochs: 20
    neighbours:
    - 1
    - 4
    never_trained:
    - 0.333333
    - 0.666667
    - 1.0
    others:
    - 0.0
    - 0.04
    rate:
    - 0.5
    - 1.0
    - 2.0
    - 5.0
    seed: 0
methods:
- kau
- graphdpo
- zerofisher
- overshoot
models:
  rotate:
    backbone: null
    options: {}
    plugin: null
    recipe: strong
    training: {}
  transe:
    backbone: null
    options: {}
    plugin: null
    recipe: paper
    training: {}
  transe-strong:
    backbone: transe
    options: {}
    plugin: null
    recipe: strong
    training: {}
  transh:
    backbone: null
    options: {}
    plugin: null
    recipe: strong
    training: {}
only:
- depths
oracle_seeds:
- 0
- 1
- 2
results: results/reference-run
seeds:
- 21
- 22
- 23
- 24
- 25
- 26
- 27
sources:
  codex-l:
    columns: hrt
    folder: null
    generate: null
    sha256:
      test: 2d8188d6f199fc548c8e5fb97336a7ffd079240fc84c0425ed9c29d39bfdab8d
      train: 4f2a696eb192a5fb076551b363a09a753565da7e4b7962202907309d39bf5f17
      valid: f0119a22dc663e8df4a942cde7404927935b0c42e5a8980f5fb48ac6886e416f
    size:
      entities: 77951
      triples: 551193
    url: https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-l
  codex-m:
    columns: hrt
    folder: null
    generate: null
    sha256:
      test: 0575ce05e4ce915e395bb4f708e8df9547989dd4c8c71407cbfd78c19daffcf7
      train: d99c3437ab51690391a26d96976adf6e5494dba7ef6902e77000551bfa566556
      valid: 11c323096367354940846b9ed940c5dabddc1d20a70474222babe7e7fd28b28d
    size:
      entities: 17050
      triples: 185584
    url: https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-m
  codex-s:
    columns: hrt
    folder: null
    generate: null
    sha256:
      test: 27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1
      train: 64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59
      valid: 3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c
    size:
      entities: 2034
      triples: 32888
    url: https://raw.githubusercontent.com/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples/codex-s
  fb15k-237:
    columns: hrt
    folder: null
    generate: null
    sha256:
      test: 5711cf41623ceb4eacc50eb6108a3ca6565c7492e3caaf82a3e355cc660d1574
      train: 6e4c2782169af21e9743f3b1d200886f5d595bf6bc504ec1351720949c5cdfae
      valid: cf6309010852f6a8d47a45df830a426415d1ee6f7a3970a8376ff1fb81db4a5c
    size:
      entities: 14541
      triples: 272115
    url: https://raw.githubusercontent.com/DeepGraphLearning/KnowledgeGraphEmbedding/2e440e0f9c687314d5ff67ead68ce985dc446e3a/data/FB15k-237
  wn18rr:
    columns: hrt
    folder: null
    generate: null
    sha256:
      test: 0383bceaaa1096cf3c03ec021ed0048068e2355dbfc0239b292cefdac821cec5
      train: 038612e783c215ee5f3ca9fbfca27b8d0739be1028fe4ee7c174aecf0b83d5df
      valid: 453ce7202afa58094a04d2b1560ee2b02660f1c260b32ce6651c8ccedd1028ab
    size:
      entities: 40943
      triples: 86835
    url: https://raw.githubusercontent.com/DeepGraphLearning/KnowledgeGraphEmbedding/2e440e0f9c687314d5ff67ead68ce985dc446e3a/data/wn18rr
split:
  development: 3000
  forget: 0.1
  never_trained: 0.022
  probe: 1000
  request: facts
  retain_report: 10000
  seed: 0
threads: null
tuning:
  deepest: 1.3
  seed: 0
  trials: 12
unlearners:
  anchor:
    backbones: {}
    extends: kau
    method: kau_anchor
    plugin: null
    search:
      preservation:
      - 30
      - 100
    settings: {}
  connectivity:
    backbones: {}
    extends: no-anticipation
    method: connectivity
    plugin: null
    search:
      midway:
      - 0.5
      - 1
    settings: {}
  expected:
    backbones: {}
    extends: kau
    method: kau_expected
    plugin: null
    search: {}
    settings: {}
  fine-tune:
    backbones: {}
    extends: null
    method: fine_tune
    plugin: null
    search:
      rate:
      - 3
      - 8
    settings:
      epochs: 3
  first-order:
    backbones: {}
    extends: kau
    method: kau_first_order
    plugin: null
    search: {}
    settings: {}
  full-draw:
    backbones: {}
    extends: kau
    method: null
    plugin: null
    search: {}
    settings:
      iterations: 15
      known: 64
  graphdpo:
    backbones:
      rotate:
        search:
          preference:
          - 10
          - 30
          rate:
          - 0.23
          - 0.27
          - 0.3
          utility_rate:
          - 0.3
          - 0.6
        settings:
          epochs: 12
      transe:
        search:
          preference:
          - 3
          - 10
          rate:
          - 0.065
          - 0.08
          - 0.1
        settings:
          epochs: 14
    extends: null
    method: null
    plugin: null
    search:
      preference:
      - 0.1
      - 30
      rate:
      - 0.27
      - 0.3
      - 0.35
      utility_rate:
      - 0.5
      - 0.8
    settings:
      epochs: 10
      own_moments: true
  graphdpo-ntk:
    backbones: {}
    extends: graphdpo
    method: graphdpo_ntk
    plugin: null
    search: {}
    settings: {}
  graphdpo-sam:
    backbones: {}
    extends: graphdpo
    method: graphdpo_sam
    plugin: null
    search:
      radius:
      - 0.01
      - 0.03
    settings: {}
  graphdpo-tar:
    backbones: {}
    extends: graphdpo
    method: graphdpo_tar
    plugin: null
    search:
      update_rate:
      - 1
      - 3
    settings: {}
  kau:
    backbones:
      transe:
        search:
          alpha:
          - 0.3
          - 0.35
          - 0.45
          preservation:
          - 6
          - 10
          rate:
          - 0.4
          - 0.45
          - 0.5
          - 0.55
        settings:
          iterations: 5
          known: 10
          utility: 0.2
          utility_rate: 1
    extends: null
    method: null
    plugin: null
    search:
      alpha:
      - 0.8
      - 1.0
      - 1.2
      preservation:
      - 2
      - 4
      rate:
      - 1.35
      - 1.5
      - 1.65
      - 1.8
    settings:
      epochs: 4
      known: 32
      utility: 0.25
      utility_rate: 0.3
  known-only:
    backbones: {}
    extends: kau
    method: null
    plugin: null
    search: {}
    settings:
      stand_ins: 0
  live-features:
    backbones: {}
    extends: kau
    method: kau_live_features
    plugin: null
    search: {}
    settings: {}
  no-anticipation:
    backbones: {}
    extends: null
    method: plain
    plugin: null
    search:
      alpha:
      - 0.25
      - 0.3
      - 0.4
      preservation:
      - 3
      - 6
      rate:
      - 0.16
      - 0.19
      - 0.22
    settings:
      epochs: 8
      utility: 0.2
  no-forgetting:
    backbones: {}
    extends: kau
    method: kau_no_forgetting
    plugin: null
    search: {}
    settings: {}
  no-minimum:
    backbones: {}
    extends: kau
    method: kau_no_minimum
    plugin: null
    search: {}
    settings: {}
  no-preservation:
    backbones: {}
    extends: kau
    method: null
    plugin: null
    search: {}
    settings:
      preservation: 0
  noise:
    backbones: {}
    extends: null
    method: null
    plugin: null
    search:
      stride:
      - 0.06
      - 0.09
    settings:
      epochs: 12
  nothing:
    backbones: {}
    extends: null
    method: null
    plugin: null
    search: {}
    settings:
      epochs: 1
  one-shot:
    backbones: {}
    extends: null
    method: one_shot
    plugin: null
    search:
      ridge:
      - 0.05
      - 0.5
      stride:
      - 0.02
      - 0.03
    settings:
      epochs: 14
  overdone:
    backbones: {}
    extends: null
    method: plain
    plugin: null
    search: {}
    settings:
      alpha: 3
      epochs: 1
      rate: 5
      steps: 30
      utility: 0
  overshoot:
    backbones: {}
    extends: null
    method: null
    plugin: null
    search: {}
    settings: {}
  own-levels:
    backbones: {}
    extends: kau
    method: kau_own_levels
    plugin: null
    search: {}
    settings: {}
  per-entity:
    backbones: {}
    extends: kau
    method: kau_per_entity
    plugin: null
    search: {}
    settings: {}
  plain:
    backbones: {}
    extends: no-anticipation
    method: null
    plugin: null
    search:
      alpha:
      - 0.16
      - 0.19
      - 0.22
      rate:
      - 0.1
    settings:
      preservation: 0
  projection:
    backbones: {}
    extends: no-anticipation
    method: projection
    plugin: null
    search: {}
    settings: {}
  rescaled:
    backbones: {}
    extends: null
    method: null
    plugin: null
    search:
      rate:
      - 1.0
      - 1.4
    settings:
      alpha: 1.5
      epochs: 6
      steps: 3
      utility: 0
  sam:
    backbones: {}
    extends: no-anticipation
    method: sam
    plugin: null
    search:
      radius:
      - 0.01
      - 0.03
    settings: {}
  sam-gp:
    backbones: {}
    extends: no-anticipation
    method: sam_gp
    plugin: null
    search:
      radius:
      - 0.01
      - 0.03
    settings: {}
  short-retrain:
    backbones: {}
    extends: null
    method: short_retrain
    plugin: null
    search: {}
    settings:
      passes: 8
      rate: 3
  signed:
    backbones: {}
    extends: kau
    method: kau_signed
    plugin: null
    search: {}
    settings: {}
  two-rounds:
    backbones: {}
    extends: kau
    method: kau_two_rounds
    plugin: null
    search: {}
    settings: {}
  unrolled:
    backbones: {}
    extends: no-anticipation
    method: unrolled
    plugin: null
    search:
      update_size:
      - 0.01
      - 0.03
    settings: {}
  unseen-only:
    backbones: {}
    extends: kau
    method: null
    plugin: null
    search: {}
    settings:
      known: 0
  weight-distance:
    backbones: {}
    extends: no-anticipation
    method: weight_distance
    plugin: null
    search:
      repulsion:
      - 1
      - 4
    settings: {}
  zerofisher:
    backbones:
      transe:
        search:
          damping:
          - 1
          - 1.25
          - 1.5
          - 1.75
          stride:
          - 0.012
          - 0.014
          - 0.016
        settings:
          signal: score
    extends: null
    method: null
    plugin: null
    search:
      damping:
      - 1
      - 1.25
      signal:
      - score
      - loss
      stride:
      - 0.04
      - 0.045
      - 0.05
    settings:
      epochs: 14
