# The last stage of the default model's shipped weights: `pretrain --from` what `streets` made.
extends: long
models:
  default:
    pretrain: {steps: 900, batch: 8, learning_rate: 1.2e-3}
    generate: {showings: 3}
