# Maximise log p(y | x) at the worst point found within mode.h changes and mode.eps.
_target_: pcbench.sweep.components.modes.Adversarial
name: adversarial
