# The least likelihood under the threat: exact for clt and cnet, else a point and a proven bound.
_target_: pcbench.sweep.components.hamming.WorstCase
name: worst_case
steps: 4 # Frank-Wolfe steps for each part of the ball
branchings: 32 # how often a row's ball may be cut in two
