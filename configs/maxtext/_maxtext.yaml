# MaxText 0.2.7, unmodified, on 8 CPU devices. `make maxtext` installs it.
main: maxtext.trainers.pre_train.train_compile:main
module: jit_train_step
python: .venv-maxtext/bin/python
target: {platform: cpu, devices: 8}
env:  # these keep it off the network
  NO_GCE_CHECK: "true"
  TPU_SKIP_MDS_QUERY: "1"
  DECOUPLE_GCLOUD: "TRUE"
  HF_HUB_OFFLINE: "1"
args:
  dataset_type: synthetic
  override_model_config: true
  compile_topology: a3
  compile_topology_num_slices: 1
  base_num_decoder_layers: 4
  per_device_batch_size: 1
  max_target_length: 128
  attention: dot_product
  skip_jax_distributed_system: true
  enable_goodput_recording: false
  monitor_goodput: false
  enable_checkpointing: false
  enable_tensorboard: false
  monitor_step_time_deviation: false
  enable_gcp_goodput_metrics: false
  enable_gcp_step_deviation_metrics: false
  base_output_directory: mt_out
  run_name: hlo
  jax_cache_dir: ""
