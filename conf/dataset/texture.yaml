# OpenML dataset 40499, texture: 40 features, 11 classes.
_target_: pcbench.sweep.components.datasets.Tabular
name: texture
split_seed: 0
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
sha256: 849c28d78f04c58095f390b71b174002e52d57801928e326ec4c97baf3d89ef7
