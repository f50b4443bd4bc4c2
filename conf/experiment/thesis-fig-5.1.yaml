# @package _global_
# Relative accuracy under Gaussian noise.
defaults:
  - thesis-table-4.3

hydra:
  sweeper:
    params:
      attack: noise
    grids:
      tables:
        dataset: ${scale.tables}
        model: rat_tabular
        model.depth: ${scale.table_depths}
        mode: baseline,discriminative,generative
