# For each row a proven radius, beside the closest misclassified point found.
_target_: pcbench.sweep.components.proofs.Certify
name: certify
steps: 50 # of min_norm, which finds the point
passes: 200 # of the bound, for a row
limit: 5000 # the most points that an exact search over bits and categories lists for a row
