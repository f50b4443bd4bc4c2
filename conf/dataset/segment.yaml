# OpenML dataset 40984, segment: 19 features, 7 classes.
defaults:
  - /base_tabular@_here_

name: segment
sha256: 62453eaf080a5678931e83413489404f818f3e99c27f3fa62176090bae4a925f
