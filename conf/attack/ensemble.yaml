# For each row, the closest result of min_norm, cw and hsj.
_target_: pcbench.sweep.components.attacks.Ensemble
name: ensemble
min_norm_steps: 50
cw_steps: null
hsj_steps: 50
hsj_max_queries: 30000
