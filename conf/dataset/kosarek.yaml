# One of the Twenty Datasets: 190 binary variables.
defaults:
  - /base_twenty@_here_

name: kosarek
sha256:
  train: 31ca93de99cf823c22fb207a81043834c887e52b71d86c586a4939be16a2206a
  valid: 5a4a5edc60b9c30a76b44fdc2978e976fec49c1544e850fe72a73ee60f760aa4
  test: c54cb99ae56399e26005daba5d56d92d215f73fbb46ce75b9a919690b2990225
