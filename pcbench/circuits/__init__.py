"""Probabilistic circuits: structures, layers, queries and EM."""
