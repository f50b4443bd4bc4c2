# Gaussian noise on the standardised features.
_target_: pcbench.sweep.components.corruptions.Noise
name: noise
sigmas: [0.25, 0.5, 1, 2, 4]
