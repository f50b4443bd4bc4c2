# Maximise the log-likelihood of the worst point within mode.h flips, or within mode.eps.
_target_: pcbench.sweep.components.modes.Robust
name: robust
