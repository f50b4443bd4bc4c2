"""Circuits that other programs have trained, as nodes of `pcbench.graph`."""
