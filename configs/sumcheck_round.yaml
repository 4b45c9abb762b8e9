entry: models.kernels:sumcheck_round
args: {variables: 12}
rules:
  - fusion_ready: {reduces: 1}
