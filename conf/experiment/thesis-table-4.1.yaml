# @package _global_
# The datasets.
# The output needs no trained model, only records.
trainer:
  max_steps: 1

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    params:
      dataset: ${scale.images},${scale.tables}
      model: mlp
      mode: baseline
