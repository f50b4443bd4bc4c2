# ART's Carlini-Wagner attack, which seeks the closest point in attack.norm.
_target_: pcbench.sweep.components.attacks.CarliniWagner
name: cw
steps: ${oc.select:scale.attack_steps,null} # in each round; null: 10 in l2, 300 in linf
