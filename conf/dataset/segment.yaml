# OpenML dataset 40984, segment: 19 features, 7 classes.
_target_: pcbench.sweep.components.datasets.Tabular
name: segment
split_seed: 0
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
sha256: 62453eaf080a5678931e83413489404f818f3e99c27f3fa62176090bae4a925f
