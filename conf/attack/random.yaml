# The least likely of some random points within attack.h flips.
_target_: pcbench.sweep.components.hamming.Random
name: random
neighbours: 100
