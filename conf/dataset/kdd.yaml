# One of the Twenty Datasets: 64 binary variables.
_target_: pcbench.sweep.components.datasets.Twenty
name: kdd
url: https://raw.githubusercontent.com/UCLA-StarAI/Density-Estimation-Datasets/37d53c1a8ba488d0a39e8c64bd3387577080b143/datasets/kdd
sha256:
  train: 8d26e8e5baf164df3315bf33861e53052457200a9a57834eae027d84c6e28c12
  valid: 582aae9cf84785758869328d44295428395c53e5a091855ca0bf141a53c70765
  test: 5cc76212353d13ffc98574c29c14b4b7b7363081acc3a76214e5ff2a5baa79b2
