# Table 4.2's "more samples".
defaults:
  - synthetic

name: synthetic_more_samples
rows: 30000
