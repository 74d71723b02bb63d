# For two cores. Most steps are coarse, which makes them several times cheaper.
model:
  attention_dropout: 0
  training_sigma: 3  # at 1, hardly any label reaches a query until thousands of steps have shrunk the features
normalise_encoder: true
pretrain: {steps: 1600, batch: 8, optimiser: muon, learning_rate: 4e-3, weight_decay: 0.03, clip: 2, coarse: 0.98}
train:
  {steps: 1200, optimiser: muon, learning_rate: 2e-3, encoder_learning_rate: 6e-4, weight_decay: 0.03, clip: 1, coarse: 0.95}

models:
  protonet: &protonet
    train: {steps: 600, coarse: 0.6}  # Whole blocks cost it little.
  attprotonet: *protonet
  capsule:
    model: {capsule_length: 3, enhancement_scale: 0.02}  # At full scale, prototypes move out of the queries' reach.
  scat: &scat
    model: {most_keys: 256}
    train: {steps: 300, learning_rate: 6e-4, coarse: 0.6}  # with more steps, it overfits to the training classes
  3cat: *scat
  default:
    pretrain: {steps: 4800, batch: 6, coarse: 0}
    train: {steps: 300, batch: 4, optimiser: adam, learning_rate: 1e-2, encoder_learning_rate: 3e-4, weight_decay: 0, coarse: 0}
