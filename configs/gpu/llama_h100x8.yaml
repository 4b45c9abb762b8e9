extends: ../_llama.yaml
args: {tensor: 2}
target: {platform: gpu, spec: h100, devices: 8}
counters:
  triton_gemm: {kind: custom, contains: [dot]}
rules:
  - donation: true
  - fired: triton_gemm
  - count: {of: reduce-scatter, min: 1}
