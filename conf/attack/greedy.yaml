# Up to attack.h times, flip the bit that lowers the likelihood most; on a classifier, also
# the bit that lowers the true class's lead most.
_target_: pcbench.sweep.components.hamming.Greedy
name: greedy
