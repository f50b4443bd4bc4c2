"""Neural networks to compare the circuits with."""
