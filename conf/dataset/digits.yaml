# Handwritten digits, from scikit-learn: 8×8 pixels, 10 classes.
defaults:
  - /base_split@_here_

_target_: pcbench.sweep.components.datasets.Digits
name: digits
train_rows: null # null: all 1,257
side: 8 # more enlarges the images
