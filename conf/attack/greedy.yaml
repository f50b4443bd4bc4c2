# Up to attack.h times, change the bit or category that lowers the likelihood most, and on a
# classifier also the one that lowers the true class's lead most. Numbers move within attack.eps.
_target_: pcbench.sweep.components.hamming.Greedy
name: greedy
