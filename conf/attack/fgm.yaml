# ART's fast gradient method: one step of attack.eps in attack.norm.
_target_: pcbench.sweep.components.attacks.Fgm
name: fgm
