# One of the Twenty Datasets: 910 binary variables.
defaults:
  - /base_twenty@_here_

name: c20ng
sha256:
  train: 918fef27a3a6d382f1af3713a81a8465c63d56339a26e183d22b682b18ef8dd3
  valid: be357eab542b402197548801af1511e51f6435f29c069f39e09ca5763db03bef
  test: 534d7675128740ea820e9ce2be84ed0f52e670b8224ce9c83a4a22492e60ec8c
