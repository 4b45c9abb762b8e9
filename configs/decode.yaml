entry: models.decode:generate
args:
  layers: 4
  width: 512
  hidden: 2048
  heads: 8
  kv_heads: 2
  vocab: 4096
  batch: 4
  length: 1024
  steps: 32
  temperature: 0.7
rules:
  - donation: true
  - count: {of: collective, max: 0}
