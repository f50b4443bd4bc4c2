# For each row, the largest contamination of the weights under which its prediction provably stands.
_target_: pcbench.sweep.components.proofs.Credal
name: credal
