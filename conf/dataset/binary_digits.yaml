# scikit-learn's digits, thresholded at half their range: 64 bits, 10 classes.
_target_: pcbench.sweep.components.datasets.BinaryDigits
name: binary_digits
split_seed: 0
train_rows: null # null: all 1,257
side: 8 # more enlarges the images
