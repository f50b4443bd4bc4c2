defaults:
  - /base_cutset@_here_
  - override /optimizer@_global_.optimizer: averaged_em
