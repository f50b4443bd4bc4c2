# OpenML dataset 40499, texture: 40 features, 11 classes.
defaults:
  - /base_tabular@_here_

name: texture
sha256: 849c28d78f04c58095f390b71b174002e52d57801928e326ec4c97baf3d89ef7
