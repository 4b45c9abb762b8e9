entry: models.kernels:shared_quantize
args: {size: 128}
counters:
  shared_quantize: {op: fusion, contains: [round-nearest-even], min_users: 2}
rules:
  - fired: shared_quantize
  - count: {of: round-nearest-even, equal: 1}
