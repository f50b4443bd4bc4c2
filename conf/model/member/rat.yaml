defaults:
  - /model/rat@_here_

repetitions: 10 # there is one circuit for each class
