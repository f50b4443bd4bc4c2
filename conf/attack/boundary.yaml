# ART's boundary attack: a random walk towards the row, from predicted classes alone. For l2.
_target_: pcbench.sweep.components.attacks.Boundary
name: boundary
steps: ${oc.select:scale.attack_steps,1000}
max_queries: 30000 # for each row; a step takes about 30
