# Maximise log p(x), or log p(x, y) where there are labels.
_target_: pcbench.sweep.components.modes.Generative
name: generative
