# @package _global_
# Both studies in small, on data that ships with scikit-learn. The sweep keeps the valid pairings:
# greedy on binary_digits, and fgm on wdbc.
h: 3

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/demo
  sweeper:
    exclude: # PGD training would double its time
      - dataset=wdbc mode=regularized
      - dataset=wdbc mode=robust
      - dataset=binary_digits mode=baseline
    params:
      dataset: binary_digits,wdbc
      mode: baseline,discriminative,generative,regularized,robust
      attack: greedy,fgm
      norm: l2,linf
