# As in the thesis: online EM for a generative convolutional circuit, and Adam for all else.
_target_: pcbench.sweep.components.optimizers.AsInThesis
name: thesis
lr: null # Adam's; null: the model's own default
em_lr: 0.05
batch_size: 100
pseudocount: 0.001
