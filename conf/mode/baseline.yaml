# Maximise log p(y | x) of the neural network matched to the chosen circuit.
_target_: pcbench.sweep.components.modes.Baseline
name: baseline
