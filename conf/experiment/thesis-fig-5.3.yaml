# @package _global_
# Accuracy under every attack on tables and images.
defaults:
  - thesis-table-4.3

hydra:
  sweeper:
    params:
      norm: ${scale.image_norms}
    grids:
      images:
        dataset: ${scale.attacked_images}
        attack: hsj
      tables:
        dataset: ${scale.tables}
        model: rat_tabular
        model.depth: ${scale.depths}
        mode: baseline,discriminative,generative
        attack: cw,fgm,hsj
