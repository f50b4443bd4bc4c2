# One of the Twenty Datasets: 1058 binary variables.
defaults:
  - /base_twenty@_here_

name: bbc
sha256:
  train: a6f0ba467ebf502ba3b37caa1f20e43ff82664dcd580be92010106cf80fb0db1
  valid: f6a37bd58cdb6745725628be19dfd3b9b795082faa8ca771b8f27dbf4a5ff46d
  test: 7116fce92a1f3d610cee673a974c8c9895957ee07ce6f086b431ee296aa7734a
