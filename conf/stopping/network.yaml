# A network's steps are far smaller than a circuit's, so it needs longer to show progress.
defaults:
  - circuit

halve_after: 2
stop_after: 6
min_batches: 30
