- id: hlodiff
  name: hlodiff check
  description: Fails if a compiled JAX program differs from its baseline.
  entry: hlodiff check
  language: system  # it needs the project's own environment, and its version of JAX
  pass_filenames: false
  files: '\.(py|ya?ml|toml|txt)$'
