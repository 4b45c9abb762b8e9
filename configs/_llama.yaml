entry: models.llama:train_step
args:
  layers: 4
  width: 512
  hidden: 2048
  heads: 8
  kv_heads: 4
  vocab: 4096
  batch: 8
  length: 128
  tensor: 1
  lr: 3e-4
target: {platform: cpu, devices: 4}
rules:
  - donation: true
  - count: {of: f64, max: 0}
