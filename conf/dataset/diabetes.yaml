# OpenML dataset 37, diabetes: 8 features, 2 classes.
defaults:
  - /base_tabular@_here_

name: diabetes
sha256: de2e5ee67a97714d8cabfad8abe892375fc621feed7e9bf76c11a4ee43f403f6
