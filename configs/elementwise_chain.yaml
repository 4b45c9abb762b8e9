entry: models.kernels:elementwise_chain
args: {size: 4096}
counters:
  elem_chain: {op: fusion, contains: [add, multiply]}
rules:
  - fusion_ready: true
  - fired: elem_chain
    unless_env: MODEL_DISABLE_FUSION
  - count: {of: kernel, equal: 1}
