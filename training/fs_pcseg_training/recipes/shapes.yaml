# The third stage of the default model's shipped weights: `pretrain --from` what `sweeps` made.
extends: short
seed: 2
episode_weight: 10
models:
  default:
    pretrain: {steps: 5400, learning_rate: 2.5e-3}
    generate:
      sweeps: 0.08
      streets: 0.06
      cut_outs: 0.05
      shapes: 0.6
      piles: 0.4
      artefacts: 0.35
      scored_voxels: 1024
      showings: 3
