extends: _llama.yaml
args: {tensor: 2}
rules:
  - donation: true
  - count: {of: f64, max: 0}
  - bytes: {of: all-gather, max: 96MiB}
  - memory: {max: 160MiB}
