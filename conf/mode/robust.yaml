# Maximise the log-likelihood of the worst point found within mode.h changes and mode.eps.
_target_: pcbench.sweep.components.modes.Robust
name: robust
