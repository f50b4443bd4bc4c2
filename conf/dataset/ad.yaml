# One of the Twenty Datasets: 1556 binary variables.
defaults:
  - /base_twenty@_here_

name: ad
sha256:
  train: 045d428f4d16f11adc165c0bd6e3d148236890385fd2c1283678d4eb12a88fd6
  valid: 409f039d6d4c859b5b00a45407560cf634321556390e39d9cd481f4cb69401d4
  test: 230c3d09c21b36144185c04cb89d3b21090670561778f766721165bb7d9cca97
