# Maximise the generative objective plus mode.lam times the robust one.
_target_: pcbench.sweep.components.modes.Regularized
name: regularized
