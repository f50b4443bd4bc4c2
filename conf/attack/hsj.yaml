# ART's HopSkipJump, which seeks the closest point from predicted classes alone.
_target_: pcbench.sweep.components.attacks.HopSkipJump
name: hsj
steps: ${oc.select:scale.attack_steps,50}
max_queries: 30000 # for each row; 50 steps take about 25,000
