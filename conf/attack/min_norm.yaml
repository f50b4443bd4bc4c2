# The closest misclassified point, by following the boundary from many starts.
_target_: pcbench.sweep.components.attacks.MinNorm
name: min_norm
steps: 50
