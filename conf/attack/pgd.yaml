# Projected gradient descent from several starts, within attack.eps in attack.norm.
_target_: pcbench.sweep.components.attacks.Pgd
name: pgd
steps: 40 # of each run
rivals: 9 # the closest classes, each with a run of its own
from_boundary: true # where those runs fail, one more starts from the point that min_norm finds
