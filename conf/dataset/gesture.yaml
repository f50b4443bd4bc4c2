# OpenML dataset 4538, GesturePhaseSegmentationProcessed: 32 features, 5 classes.
defaults:
  - /base_tabular@_here_

name: gesture
sha256: a308a46eb40f941bd7de80cfae7331d96dad1655e3bc7de66044b90bb276b107
