# One of the Twenty Datasets: 64 binary variables.
defaults:
  - /base_twenty@_here_

name: kdd
sha256:
  train: 8d26e8e5baf164df3315bf33861e53052457200a9a57834eae027d84c6e28c12
  valid: 582aae9cf84785758869328d44295428395c53e5a091855ca0bf141a53c70765
  test: 5cc76212353d13ffc98574c29c14b4b7b7363081acc3a76214e5ff2a5baa79b2
