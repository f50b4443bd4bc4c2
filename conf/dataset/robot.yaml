# OpenML dataset 1497, wall-robot-navigation: 24 features, 4 classes.
_target_: pcbench.sweep.components.datasets.Tabular
name: robot
split_seed: 0
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
sha256: 01eeb4f998b0224a3ca36c8979f18d4829cc6214c1485d3cfc878d5dfc3f5b64
