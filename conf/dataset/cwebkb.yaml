# One of the Twenty Datasets: 839 binary variables.
defaults:
  - /base_twenty@_here_

name: cwebkb
sha256:
  train: d5c73fba414b6bfeb483781fa353220e5b94456e3c661aa14cc8094a35aaca55
  valid: 1ab1f1abe7b20a4d78009eaaf64a78f5798a82a7823b8b3368abca4c16398a9e
  test: d84dddffec11d4dc80f90afa3160fe8d54311de8a368383708123087f39f8ac4
