# Leave the weights of model=file as they are.
_target_: pcbench.sweep.components.modes.Given
name: given
