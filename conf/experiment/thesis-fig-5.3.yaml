# @package _global_
# Accuracy under attack, on tables and images.
defaults:
  - thesis-table-4.3

hydra:
  sweeper:
    grids:
      images:
        dataset: ${scale.attacked_images}
        attack: hsj,min_norm
        norm: ${scale.image_norms}
      tables:
        dataset: ${scale.tables}
        model: rat_tabular
        model.depth: ${scale.depths}
        mode: baseline,discriminative,generative
        attack: cw,fgm,hsj,min_norm
        norm: l2,linf
