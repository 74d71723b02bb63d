# The papers' schedules. Add `--set episodes.sampler=paper` for their sampler too, which leaks the label.
pretrain: {epochs: 100, batch: 32, learning_rate: 1e-3, weight_decay: 1e-4, plateaus: 2}
train: {steps: 40000, batch: 1, learning_rate: 1e-3, encoder_learning_rate: 1e-4, plateaus: 8}

datasets:
  scannet:
    pretrain: {epochs: 150, plateaus: 3}
    model: {sigma: 5}

models:
  # AttMPTI's public code covers these four.
  protonet: &protonet
    model: {separate_batches: true}
  attprotonet: *protonet
  mpti: &mpti
    model: {separate_batches: true, joint_graph: true}
  attmpti: *mpti
  scat: &scat
    train: {encoder_learning_rate: 1e-3}
    episodes: {block_rule: scat}
  3cat: *scat
