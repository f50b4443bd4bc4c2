# One of the Twenty Datasets: 111 binary variables.
defaults:
  - /base_twenty@_here_

name: accidents
sha256:
  train: a76648cf00772c275b4277b21d858e235e3c6d3c5ef30beeb4958189b6bed21c
  valid: fd3a80a0f411f157cf3772a057d26980bb166cb89b10cafb818a53f1ec30d46d
  test: df3f1b6c035bf3e306a7d7127320e479d2546ce14a5d6d3043e6be0925b8b414
