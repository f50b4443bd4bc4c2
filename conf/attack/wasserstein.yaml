# The least mean likelihood where attack.h and attack.eps hold on average: points, and a bound.
_target_: pcbench.sweep.components.hamming.Wasserstein
name: wasserstein
reach: 8 # the most that the search spends on one row, as a multiple of the budget
steps: 32 # Frank-Wolfe steps for each tangent of the bound
