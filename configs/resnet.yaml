entry: models.convnet:train_step
args: {channels: [64, 128, 256], classes: 1000, batch: 32, size: 224, lr: 1e-3}
