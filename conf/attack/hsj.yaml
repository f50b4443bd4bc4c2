# ART's HopSkipJump, which seeks the closest point from predicted classes alone.
_target_: pcbench.sweep.components.attacks.HopSkipJump
name: hsj
steps: ${oc.select:scale.attack_steps,50}
