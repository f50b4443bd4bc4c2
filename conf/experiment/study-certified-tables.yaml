# @package _global_
# How tight the proof is on tables, in each mode.
hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    params:
      attack: certify
    grids:
      tables:
        <<: &tables
          dataset: ${scale.tables}
          norm: ${scale.proved_norms}
          samples: ${scale.proved_rows.tables}
        model: rat_small
        mode: ${scale.proved_modes}
      prototypes:
        <<: *tables
        model: prototypes
        mode: certified
