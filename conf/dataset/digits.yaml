# Handwritten digits, from scikit-learn: 8×8 pixels, 10 classes.
_target_: pcbench.sweep.components.datasets.Digits
name: digits
split_seed: 0
