entry: models.moe:train_step
args:
  layers: 4
  width: 256
  hidden: 512
  heads: 4
  experts: 8
  top_k: 2
  vocab: 4096
  batch: 8
  length: 128
  lr: 3e-4
target: {platform: cpu, devices: 4}
rules:
  - count: {of: all-to-all, equal: 4}  # there and back, forward and backward
  - count: {of: all-gather, max: 0}  # no expert's weights leave their device
