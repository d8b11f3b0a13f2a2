# An example for a GPU: seams train --profile full --config configs/train_config.yaml
# docs/training.md lists every key. What this machine cannot honour is reported, and left out.
model:
  name: answerdotai/ModernBERT-base
  max_length: 256
training:
  num_train_epochs: 3
  per_device_train_batch_size: 96
  learning_rate: 1e-4
  lr_scheduler_type: cosine
  warmup_ratio: 0.1
  optim: adamw_bnb_8bit
  torch_compile: true
  bf16: true
