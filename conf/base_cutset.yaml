_target_: pcbench.sweep.components.models.Cutset
name: cnet
max_depth: 7 # deeper networks fit clean data better, and have a worse worst case
min_rows: 10 # a node with fewer training rows is not split
smoothing: 1.0 # added to every count
