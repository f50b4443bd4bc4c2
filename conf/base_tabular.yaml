defaults:
  - /base_split@_here_

_target_: pcbench.sweep.components.datasets.Tabular
url: https://raw.githubusercontent.com/AlCorreia/GeFs/7782a1a440f85987875dfd184c702b148a11094b/data
