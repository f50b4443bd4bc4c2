# MNIST, thresholded at half its range: 784 bits, 10 classes.
defaults:
  - mnist

_target_: pcbench.sweep.components.datasets.BinaryMnist
name: binary_mnist
