# Gradient descent, for any model and mode. It also takes weight_decay, betas, eps and amsgrad.
_target_: pcbench.sweep.components.optimizers.Adam
name: adam
lr: null # null: the model's own default
