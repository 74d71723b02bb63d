# The last stage of the default model's shipped weights: `pretrain --from` what `shapes` made.
extends: shapes
seed: 3
models:
  default:
    pretrain: {steps: 450, learning_rate: 8e-4}
    generate: {streets: 0.3, roadsides: 0.5, windows: 0.85, apart: [car]}
