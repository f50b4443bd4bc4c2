# One of the Twenty Datasets: 17 binary variables.
defaults:
  - /base_twenty@_here_

name: msnbc
sha256:
  train: 92b1f4ed42ef87dafd6fe57c2e5c3b3dbc565157d2bc994a9b423898cd656e5e
  valid: b937466c3e09b956b271438b2ff45ca4dc8b91890c9de6d02e486b0e22bf4e27
  test: 60ff71cc017cfde0bd84f0cd383ccd29065f5c06a64404b77d28c4b26aa1aca5
