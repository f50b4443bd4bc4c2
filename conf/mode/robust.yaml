# Maximise the log-likelihood of the worst point within mode.h flips.
_target_: pcbench.sweep.components.modes.Robust
name: robust
