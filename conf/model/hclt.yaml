# A hidden Chow-Liu tree.
defaults:
  - /base_real@_here_

_target_: pcbench.sweep.components.models.Hclt
name: hclt
states: 8 # of each hidden variable
