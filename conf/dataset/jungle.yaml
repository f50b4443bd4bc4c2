# OpenML dataset 41027, jungle_chess_2pcs_raw_endgame_complete: 6 features, 3 classes.
defaults:
  - /base_tabular@_here_

name: jungle
sha256: d4ef6c8ea3177560b143a7b13a48b0116c2d92dffb99b9bd58364c9df812ac32
