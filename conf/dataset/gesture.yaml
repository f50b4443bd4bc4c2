# OpenML dataset 4538, GesturePhaseSegmentationProcessed: 32 features, 5 classes.
_target_: pcbench.sweep.components.datasets.Tabular
name: gesture
split_seed: 0
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
sha256: a308a46eb40f941bd7de80cfae7331d96dad1655e3bc7de66044b90bb276b107
