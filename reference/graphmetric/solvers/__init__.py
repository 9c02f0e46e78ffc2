"""Solvers, and the bounds that are recomputed from whatever they return."""
