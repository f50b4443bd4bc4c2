# scikit-learn's digits, thresholded at half their range: 64 bits, 10 classes.
defaults:
  - digits

_target_: pcbench.sweep.components.datasets.BinaryDigits
name: binary_digits
