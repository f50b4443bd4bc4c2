defaults:
  - /model/pd@_here_
