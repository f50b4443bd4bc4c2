# OpenML dataset 1462, banknote-authentication: 4 features, 2 classes.
_target_: pcbench.sweep.components.datasets.Tabular
name: authent
split_seed: 0
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
sha256: 8820733372b716a988132290562331641cceed4496f443dd9f9477d68d6a7f43
