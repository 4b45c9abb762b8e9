entry: models.kernels:residual_matmul
args: {size: 64}
# Lets the CPU backend's matmul take element-wise ops along. By default it is fused alone.
xla_flags: [--xla_cpu_experimental_ynn_fusion_type=dot]
counters:
  epilogue: {op: fusion, contains: [dot, add]}
rules:
  - fired: epilogue
    when: {platform: cpu}
