# Clean metrics only.
_target_: pcbench.sweep.components.attacks.NoAttack
name: none
