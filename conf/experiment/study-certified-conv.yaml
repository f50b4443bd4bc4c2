# @package _global_
# How tight the proof is on a deep circuit for images.
hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    params:
      attack: certify
    grids:
      discriminative:
        <<: &conv
          dataset: ${scale.digit_images}
          model: conv_small
          norm: ${scale.proved_norms}
          samples: ${scale.proved_rows.conv}
        mode: discriminative
        trainer.max_epochs: ${oc.select:scale.epochs.mnist.discriminative,${trainer.max_epochs}}
      generative:
        <<: *conv
        mode: generative
        trainer.max_epochs: ${oc.select:scale.epochs.mnist.generative,${trainer.max_epochs}}
