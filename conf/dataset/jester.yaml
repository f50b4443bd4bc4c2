# One of the Twenty Datasets: 100 binary variables.
defaults:
  - /base_twenty@_here_

name: jester
sha256:
  train: dd93578c3359d5b234bb278bf0901c5215d83b910f7d51d7c91951a0a4c244cd
  valid: 91df833941e189265345898d3f63211560c2456df599f34beee8e95381ee7524
  test: 346044fb561cf18f284f7e9d5896178b03048991b6ebb6f7482885fccbc16082
