# @package _global_
# Accuracy of the models for tables.
samples: ${oc.select:scale.samples.${attack.name},null}

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    params:
      dataset: ${scale.tables}
      model: rat_tabular
      model.depth: ${scale.table_depths}
      mode: baseline,discriminative,generative
