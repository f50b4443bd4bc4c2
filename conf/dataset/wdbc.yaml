# Wisconsin breast cancer, from scikit-learn: 30 features, 2 classes.
_target_: pcbench.sweep.components.datasets.Wdbc
name: wdbc
split_seed: 0
