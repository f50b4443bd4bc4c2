# One of the Twenty Datasets: 100 binary variables.
defaults:
  - /base_twenty@_here_

name: bnetflix
sha256:
  train: 73c87cf0635ec734cc0726a5c644b904ff33e81ea51f1049db0e77b787ebad7c
  valid: 7f0a3e597c6f305f707f9ecd2b2aa523c576cdb17fdc5d902fc832ebea5163de
  test: af73990782fd2f146d96059855c4f3bbb6a7a7caefc417ff620a3ed1415a2395
