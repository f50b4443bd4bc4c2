# @package _global_
# Prototypes on whole test splits, under the threats that have published figures.
hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    params:
      attack: certify
    grids:
      l2:
        <<: &images
          dataset: ${scale.images}
          model: prototypes
          mode: certified
          threat.units: range
          samples: ${scale.proved_rows.images}
          # So few that 10,000 rows are affordable.
          attack.steps: 3
          attack.passes: 30
        norm: l2
        eps: 1.58
      linf:
        <<: *images
        norm: linf
        eps: 0.1
      binned:
        <<: *images
        norm: linf
        eps: 0.3
        model.binned: "true"
      bits:
        <<: *images
        dataset: ${scale.image_dataset}
        h: 16
