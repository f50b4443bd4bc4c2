defaults:
  - /model/dgc_small@_here_
