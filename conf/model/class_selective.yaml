# One circuit for each class. model/member=cnet chooses its structure.
defaults:
  - _self_
  - member: rat

_target_: pcbench.sweep.components.composites.ClassSelective
name: class_selective
