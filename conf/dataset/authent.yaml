# OpenML dataset 1462, banknote-authentication: 4 features, 2 classes.
defaults:
  - /base_tabular@_here_

name: authent
sha256: 8820733372b716a988132290562331641cceed4496f443dd9f9477d68d6a7f43
