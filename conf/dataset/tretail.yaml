# One of the Twenty Datasets: 135 binary variables.
defaults:
  - /base_twenty@_here_

name: tretail
sha256:
  train: f85cbbde32672c029ff3c53b44e81bb29a6843cb50f962d2ae0b7326da9d7df0
  valid: 69024b394252f491a518ca93e164029fdae7d8c8eae7105739e8ab517b62e418
  test: 474ffe4b10b213c0539a95d070955c35f042eb80d5a6198f7fca849cae28b378
