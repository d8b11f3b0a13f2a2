# What scripts/train-stance lays over the `quick` profile. What follows a disclaimer needs the longer limit.
model:
  max_length: 160
training:
  num_train_epochs: 3
