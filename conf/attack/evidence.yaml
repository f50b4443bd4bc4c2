# Greedily lower log p(query | evidence), by flipping evidence bits only.
_target_: pcbench.sweep.components.hamming.Evidence
name: evidence
