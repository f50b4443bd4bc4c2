# UCI Adult, in its published split: 6 whole numbers, 8 categories, gaps, 2 classes.
defaults:
  - /base_split@_here_

_target_: pcbench.sweep.components.datasets.Adult
name: adult
url: https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f
sha256:
  train: 5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d
  test: 72567b94f5c1a6f8501377dd80f93892c3848ff071cf91ba47e00b0785a28074
