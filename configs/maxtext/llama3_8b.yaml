extends: _maxtext.yaml
args: {model_name: llama3-8b}
