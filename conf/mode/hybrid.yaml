# Minimise mode.weight times the discriminative loss, plus the rest times the generative one.
_target_: pcbench.sweep.components.modes.Hybrid
name: hybrid
