# @package _global_
# Accuracy of the models for synthetic data.
samples: ${oc.select:scale.samples.${attack.name},null}

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    params:
      dataset: ${scale.synthetic}
      model: rat_tabular
      model.depth: ${scale.depths}
      mode: baseline,discriminative,generative
      seed: ${scale.seeds}
