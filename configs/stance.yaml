# What scripts/train-stance lays over the `quick` profile. On this much data one pass is enough.
training:
  num_train_epochs: 1
