# @package _global_
# Accuracy of the image models.
samples: ${oc.select:scale.samples.${attack.name},null}

trainer:
  max_epochs: ${oc.select:scale.more_epochs.${dataset.name}.${model.name}.${mode.name},
    ${oc.select:scale.epochs.${dataset.name}.${mode.name},1000}}

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    exclude:
      - model=cnn mode=discriminative # the same network as its baseline
    grids:
      images:
        dataset: ${scale.images}
        model: ${scale.image_models}
        mode: baseline,discriminative,generative
        optimizer: ${scale.image_optimizer}
