# @package _global_
# Seconds, on bundled data. It shows that an experiment runs; its figures mean nothing.
scale:
  name: smoke
  datasets: binary_digits
  budgets: "3"
  latent_model: rat
  certified_datasets: binary_digits
  tradeoff_datasets: binary_digits
  tradeoff_budgets: 1,3
  image_dataset: binary_digits
  image_epochs: 1

trainer:
  max_epochs: 1
  limit_train_batches: 2

attack:
  samples: 8
