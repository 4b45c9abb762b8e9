# Llama 3 70B. With AdamW's moments its state is 850 GB, and none of it is allocated.
extends: _llama.yaml
args:
  layers: 80
  width: 8192
  hidden: 28672
  heads: 64
  kv_heads: 8
  vocab: 128256
  batch: 64
  length: 4096
  tensor: 8
target: {devices: 64}
