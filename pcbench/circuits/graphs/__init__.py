"""The engine for any smooth, decomposable graph."""
