# One of the Twenty Datasets: 294 binary variables.
defaults:
  - /base_twenty@_here_

name: msweb
sha256:
  train: dc70b036c0af1822f39e12d4bfdb9a67dcfa23da40fbae4dbd7f83becf0b7a5b
  valid: a317cd9261dfa29982f0b8663943292773f6c31220d06071e9165c7c9eca13f5
  test: a4f071037f0734618695bc8428e8d8ffefc03e52ff97f37e17c928fc964819ff
