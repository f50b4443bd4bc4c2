# @package _global_
# Five ways to train one circuit, by accuracy, adversarial distance and calibration.
eps: ${oc.select:scale.defence_eps.${dataset.name},1.0}

samples: ${oc.select:scale.defence_samples,null}

trainer:
  max_epochs: ${oc.select:scale.defence_epochs.${dataset.name},1000}

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/study-defences/${scale.name}
  sweeper:
    grids:
      tables:
        dataset: ${scale.defended_table}
        model: rat_tabular
      images:
        dataset: ${scale.digit_images}
        model: conv_small
    params:
      mode: discriminative,hybrid,generative,adversarial,robust
      attack: min_norm
      seed: ${scale.seeds}
