extends: _llama.yaml
args: {layers: 2, scan: false}
