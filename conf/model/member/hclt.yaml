defaults:
  - /model/hclt@_here_
