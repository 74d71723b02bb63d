# The default model with S3DIS's fold 0, and the near kin of those classes, taken out of the generated scenes.
extends: shapes
models:
  default:
    pretrain: {steps: 1400, learning_rate: 4e-3}
    generate: {without: [beam, board, bookcase, ceiling, chair, column, rack, stool, wall_shelf]}
