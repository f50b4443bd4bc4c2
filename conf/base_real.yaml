min_variance: 0.01 # of a Gaussian leaf or conditional
