extends: _maxtext.yaml
args: {model_name: deepseek3-test}
