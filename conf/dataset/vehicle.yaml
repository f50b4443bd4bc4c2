# OpenML dataset 54, vehicle: 18 features, 4 classes.
_target_: pcbench.sweep.components.datasets.Tabular
name: vehicle
split_seed: 0
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
sha256: a5014b842656e9f01e588f100041a3ab9cd430dc35dfd1df39a8d6dbb416a917
