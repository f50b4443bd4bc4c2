# Hide each feature of each test row with some probability; a circuit marginalises it.
_target_: pcbench.sweep.components.corruptions.Missing
name: missing
shares: [0.1, 0.25, 0.5, 0.75, 0.9]
