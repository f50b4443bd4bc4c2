# @package _global_
# Proven accuracy on images and tables. Its parts also run alone, and share the store with it.
defaults:
  - study-certified-images
  - study-certified-tables
  - study-certified-conv
