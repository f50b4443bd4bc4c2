min_variance: 0.5 # of a Gaussian leaf
