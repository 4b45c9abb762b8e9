extends: _maxtext.yaml
args: {model_name: qwen3-1.7b}
