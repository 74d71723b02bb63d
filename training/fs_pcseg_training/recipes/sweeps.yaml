# The second stage of the default model's shipped weights: `pretrain --from` what `short` made.
extends: short
seed: 1
models:
  default:
    pretrain: {steps: 1300, learning_rate: 2.5e-3}
    generate: {sweeps: 0.4, cut_outs: 0.08}
