# Table 4.2's "no redundant features".
defaults:
  - synthetic

name: synthetic_no_redundant
redundant: 0
