# Made the papers' shipped models, from `prepare generated`. Blocks are drawn as a node meets them.
extends: short
model: {sigma: 3}
normalise_encoder: false
pretrain: {steps: 3000, coarse: 0.99}
train: {steps: 2000, coarse: 0.97}
episodes: {sampler: uniform, absent: 0.3, balance: 0.6}
augment: {jitter: 0.003, recolour: 0.15, colourless: 0.25, thin: 0.4}

models:
  capsule:
    model: {capsule_length: 1, enhancement_scale: 1}
  scat:
    model: {initialisation: random, own_backgrounds: false}
    train: {learning_rate: 2e-3}
