# Up to attack.h times, flip the bit that lowers the likelihood most.
_target_: pcbench.sweep.components.hamming.Greedy
name: greedy
