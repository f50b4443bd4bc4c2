# LearnSPN: a structure that is learned from the table, with a root for each class.
defaults:
  - /base_real@_here_

_target_: pcbench.sweep.components.models.LearnSpn
name: learnspn
min_rows: 50 # a slice with fewer rows is not split
threshold: 10.0 # of the G-test, above which two columns are dependent
smoothing: 0.5 # rows like the whole table's, added to those of each leaf
