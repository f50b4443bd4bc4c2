# Maximise log p(y | x) at the point that PGD finds within mode.eps.
_target_: pcbench.sweep.components.modes.Adversarial
name: adversarial
