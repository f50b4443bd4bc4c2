# Table 4.2's "fewer samples".
defaults:
  - synthetic

name: synthetic_fewer_samples
rows: 1000
