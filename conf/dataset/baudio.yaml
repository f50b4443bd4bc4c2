# One of the Twenty Datasets: 100 binary variables.
defaults:
  - /base_twenty@_here_

name: baudio
sha256:
  train: b1ec73f4aa9d4ce48b465ded865cc3d22b3f68cf6258f9e15fbef8902138add1
  valid: 7164d8a4943f74953f0e982002d84693fdf483e17f69e7407dc939c5ce5622fe
  test: 1474f3206f1f35e099803a0f40b0cd209bdc8d787825095ef6cb23fd87ed0d05
