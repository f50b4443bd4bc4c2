# Gradient descent, for any model and mode.
_target_: pcbench.sweep.components.optimizers.Adam
name: adam
lr: null # null: the model's own default
