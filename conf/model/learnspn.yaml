# LearnSPN: a structure that is learned from the table, with a root for each class.
defaults:
  - /base_real@_here_

_target_: pcbench.sweep.components.models.LearnSpn
name: learnspn
min_rows: 30 # a slice with fewer rows is not split
threshold: null # of the G-test, above which two columns are dependent; null: 4·ln(columns) − 5, from 6
smoothing: 1.0 # rows like the whole table's, added to those of each leaf
