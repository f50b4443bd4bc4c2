# One of the Twenty Datasets: 500 binary variables.
defaults:
  - /base_twenty@_here_

name: tmovie
sha256:
  train: f76927e1b763487af99baa07e8de8e4641595cbdd57eb2ccddfff2ce5c33cb59
  valid: 5162bf6ba0cd3d94d5107a48f7a3be4c6f0ca2cc99ef9a2273fa5bb1787cf257
  test: 805e27d91fb2bff00d0183a3e941721bf93050efdd45b77ffd79d4bb906168d6
