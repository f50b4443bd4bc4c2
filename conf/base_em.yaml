pseudocount: 0.001 # added to the counts of each distribution in every update
