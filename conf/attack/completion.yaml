# Corrupt images greedily, hide the top or left half, and complete it.
_target_: pcbench.sweep.components.hamming.Completion
name: completion
