# One of the Twenty Datasets: 889 binary variables.
defaults:
  - /base_twenty@_here_

name: cr52
sha256:
  train: fa334e35e419301883463bb42043f54d814d1865d90dd92eef09f997efab8095
  valid: 9dbb0c6537b4ba3ee5316425dadf4b9e29c36b74e4ccfef28728f2d33a5c0e96
  test: 758a2ec314962c902dcc57562b92d98317b1f662b8eb1e529a0aa3b67a20c5d4
