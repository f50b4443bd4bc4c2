# Like robust, but mode.h and mode.eps hold on average over the rows of a batch.
_target_: pcbench.sweep.components.modes.Wasserstein
name: wasserstein
reach: 3 # the most that one row gets, as a multiple of the budget
