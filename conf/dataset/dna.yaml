# One of the Twenty Datasets: 180 binary variables.
defaults:
  - /base_twenty@_here_

name: dna
sha256:
  train: bb8de0ca4b6ad9b610036b7a302962ebecd4b504354b14c02c7d0bee48d207d9
  valid: 4b0fc89cda5eaf5c75926e281afb6af99de194a546070d5b81b524ba251f4f3f
  test: fec3ae7b26804020a9c43c99828441c5e08bb76b23719368a74ad2b09af99100
