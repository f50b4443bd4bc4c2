# Maximise log p(y | x).
_target_: pcbench.sweep.components.modes.Discriminative
name: discriminative
