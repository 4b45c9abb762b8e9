entry: example_model:train_step  # a function that returns (fn, args); fn is never run
args: {width: 256, lr: 3e-4}
target: {platform: cpu, devices: 1}
rules:
  - donation: true
  - count: {of: f64, max: 0}
