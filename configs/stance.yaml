# What scripts/train-stance lays over the `quick` profile.
training:
  num_train_epochs: 2
