entry: models.pallas:gated_mlp
args: {tokens: 2048, width: 512, hidden: 1024}
target: {platform: tpu, topology: v6e-4}
stage: lowered
rules:
  - count: {of: {target: tpu_custom_call}, equal: 1}
