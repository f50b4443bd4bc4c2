# OpenML dataset 37, diabetes: 8 features, 2 classes.
_target_: pcbench.sweep.components.datasets.Tabular
name: diabetes
split_seed: 0
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
sha256: de2e5ee67a97714d8cabfad8abe892375fc621feed7e9bf76c11a4ee43f403f6
