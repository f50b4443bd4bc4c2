# An epoch improves if its validation loss beats the best so far by more than min_delta.
min_delta: 0.005
halve_after: 1 # epochs without improvement
stop_after: 4
min_batches: 1 # shorter epochs are counted together
