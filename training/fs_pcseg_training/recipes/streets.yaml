# The fourth stage of the default model's shipped weights: `pretrain --from` what `shapes` made.
extends: shapes
seed: 3
head_width: 64
models:
  default:
    pretrain: {steps: 1500, learning_rate: 1.2e-3}
    generate:
      streets: 0.25
      roadsides: 0.85
      windows: 0.85
      close_ups: 0.45
      apart: [car]
      relabel: [[chair, .*armchair.*]]
