# Frozen lower layers whose output is cached, and a few tuned ones. docs/benchmarks.md measures the shape.
model:
  max_length: 96
  layers: 16
  tuned_layers: 4
training:
  num_train_epochs: 3
  min_steps: 100
  per_device_train_batch_size: 16
  learning_rate: 1.2e-4
  head_learning_rate: 2.0e-3
  small_fix: heads
  replay_rows: 1600
