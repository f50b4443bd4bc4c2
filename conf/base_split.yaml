split_seed: 0
