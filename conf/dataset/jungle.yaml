# OpenML dataset 41027, jungle_chess_2pcs_raw_endgame_complete: 6 features, 3 classes.
_target_: pcbench.sweep.components.datasets.Tabular
name: jungle
split_seed: 0
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
sha256: d4ef6c8ea3177560b143a7b13a48b0116c2d92dffb99b9bd58364c9df812ac32
