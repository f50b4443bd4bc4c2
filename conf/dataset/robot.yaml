# OpenML dataset 1497, wall-robot-navigation: 24 features, 4 classes.
defaults:
  - /base_tabular@_here_

name: robot
sha256: 01eeb4f998b0224a3ca36c8979f18d4829cc6214c1485d3cfc878d5dfc3f5b64
