# Table 4.2's "more informative features".
defaults:
  - synthetic

name: synthetic_more_informative
informative: 17
