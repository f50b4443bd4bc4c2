# @package _global_
# Your own table in every mode that suits it, under the attacks that suit it, with a report.
defaults:
  - override /dataset: table
  - override /model: rat_small
  - override /launcher: parallel

report: true

samples: 200

mode:
  steps: 3

optimizer:
  batch_size: null

# A large table is judged on a sample of its validation rows several times a pass, and so stops sooner.
trainer:
  limit_train_batches: 30
  limit_val_batches: 2

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      mode: baseline,discriminative,hybrid,generative,adversarial,robust
      attack: none,greedy,min_norm
      seed: ${scale.compared_seeds}
