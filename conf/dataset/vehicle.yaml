# OpenML dataset 54, vehicle: 18 features, 4 classes.
defaults:
  - /base_tabular@_here_

name: vehicle
sha256: a5014b842656e9f01e588f100041a3ab9cd430dc35dfd1df39a8d6dbb416a917
