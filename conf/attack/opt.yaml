# The Opt attack, which turns a ray towards the closest point from predicted classes alone. For l2.
_target_: pcbench.sweep.components.attacks.Opt
name: opt
steps: ${oc.select:scale.attack_steps,150}
max_queries: 30000 # for each row; a step takes 160
