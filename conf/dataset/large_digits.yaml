# scikit-learn's digits, enlarged to MNIST's 28×28 pixels.
defaults:
  - digits

name: large_digits
side: 28
