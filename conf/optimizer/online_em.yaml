# EM on running averages of the counts, with an update after every batch.
_target_: pcbench.sweep.components.optimizers.OnlineEm
name: online_em
lr: 0.05 # the weight of the newest batch
batch_size: 100
pseudocount: 0.001 # added to the counts of each distribution in every update
