defaults:
  - /model/hclt@_here_

states: 32
