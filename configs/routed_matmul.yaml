# Stock CPU XLA routes a matmul to its YNNPACK emitter by this key.
entry: models.kernels:routed_matmul
args: {size: 64}
rules:
  - marker: ynn_fusion
    when: {platform: cpu}
