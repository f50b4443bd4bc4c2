# Train on the proven bound within mode.h changes and mode.eps.
_target_: pcbench.sweep.components.proofs.Certified
name: certified
bound: null # margin or likelihood; null: margin where there are classes
# For the margin alone:
clean: 0.3 # the weight of the clean cross-entropy
stretch: 1.1 # train at this multiple of mode.eps
