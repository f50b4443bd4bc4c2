defaults:
  - /model/rat_image@_here_
