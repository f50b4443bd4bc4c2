# A RAT-SPN with a tenth of the sums' weights, for comparisons over many seeds.
defaults:
  - rat

name: rat_small
repetitions: 12
leaves: 8
sums: 6
