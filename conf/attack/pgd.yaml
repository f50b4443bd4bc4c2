# ART's projected gradient descent, within attack.eps in attack.norm.
_target_: pcbench.sweep.components.attacks.Pgd
name: pgd
steps: 40
