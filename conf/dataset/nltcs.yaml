# One of the Twenty Datasets: 16 binary variables.
defaults:
  - /base_twenty@_here_

name: nltcs
sha256:
  train: e547a7aedad1dd2f7177030881ab1b92c7e24ae5464c71a0f1f89daecaf52b30
  valid: 93bbbf5c6febdc9bc6e5b5bfab636f4dc0685ab2896d24b23dd267794c3bfcf6
  test: f9ffa6b74b27dc03bee3203d157ee31079e80b13be40d0c0093d635c25aed523
