# For a GPU, which the papers' single episodes leave idle. It sees as many of them in a sixteenth of the steps.
extends: paper
model: {attention_dropout: 0, sigma: 1, training_sigma: 3}
normalise_encoder: true
pretrain: {epochs: 50, batch: 64, optimiser: muon, learning_rate: 4e-3, weight_decay: 0.03, plateaus: 0, clip: 2, coarse: 0.8}
train:
  {steps: 2500, batch: 16, optimiser: muon, learning_rate: 2e-3, encoder_learning_rate: 6e-4, weight_decay: 0.03,
   plateaus: 0, clip: 1, coarse: 0.8}

models:
  capsule:
    model: {capsule_length: 3, enhancement_scale: 0.02}
  default:
    head_width: 64
    episode_weight: 10
    pretrain: {steps: 9000, batch: 32, coarse: 0}
    train: {steps: 2000, batch: 8, optimiser: adam, learning_rate: 1e-2, encoder_learning_rate: 3e-4, weight_decay: 0, coarse: 0}
    generate:
      sweeps: 0.1
      streets: 0.16
      roadsides: 0.85
      windows: 0.85
      close_ups: 0.45
      shapes: 0.6
      piles: 0.4
      artefacts: 0.35
      apart: [car]
      scored_voxels: 1024
      showings: 5
