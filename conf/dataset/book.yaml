# One of the Twenty Datasets: 500 binary variables.
defaults:
  - /base_twenty@_here_

name: book
sha256:
  train: e2458d1db3b9f2ad74a4034dee19c72213d20bd246a51750ef728041e130b6a7
  valid: a111d7a024f88b062c60431306ad521dec64ec6cc2a2bca10503da647d1f0aaf
  test: 94e7ec33fe7a84b4a92f248d8f0c0e35143f3cd56f5a609f4311c38218e420b9
