# One of the Twenty Datasets: 163 binary variables.
defaults:
  - /base_twenty@_here_

name: pumsb_star
sha256:
  train: 27e610b5f9f507f94ebf8a227f8b96cc59d7eed51e06ee5d2fe8353afbc1524c
  valid: 6a491d1ea64eb0249dddd168fdddeef88aa21001a933eb7309603b6466187af8
  test: b2da195314ac17f9d8d171743c5f98a28ea9583332a52d34aa228ff2e11aa8e7
