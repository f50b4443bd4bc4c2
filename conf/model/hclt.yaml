# A hidden Chow-Liu tree.
_target_: pcbench.sweep.components.models.Hclt
name: hclt
states: 8 # of each hidden variable
