# Every layer, and up to 2,048 tokens.
model:
  max_length: 2048
training:
  num_train_epochs: 3
  per_device_train_batch_size: 16
  learning_rate: 5.0e-5
  head_learning_rate: 1.0e-3
