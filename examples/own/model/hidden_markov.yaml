_target_: hidden_markov.chain
name: hidden_markov
states: 8
