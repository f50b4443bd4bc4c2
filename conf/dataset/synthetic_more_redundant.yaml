# Table 4.2's "more redundant features".
defaults:
  - synthetic

name: synthetic_more_redundant
redundant: 15
