"""Exact searches and certificates."""
