# One of the Twenty Datasets: 69 binary variables.
defaults:
  - /base_twenty@_here_

name: plants
sha256:
  train: 1fb1219ff94068d12a563f9e81f8889a1885f41e867884cff608669300c6848f
  valid: 47834ed318b2d74f48e4b083226ef47fd446d41986012ceae19d230574821b34
  test: 95f53c033cd1d86467aec2610dc5bfe014534206c2da4919f73bcab246ab8755
