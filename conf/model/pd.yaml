# A Poon-Domingos circuit: every rectangle of patches mixes all ways to cut it in two.
defaults:
  - /base_image@_here_

_target_: pcbench.sweep.components.image_models.Pd
name: pd
pieces: 4 # patches along each side
units: 16 # in each region
