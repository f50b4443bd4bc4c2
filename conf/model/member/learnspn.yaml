defaults:
  - /model/learnspn@_here_
