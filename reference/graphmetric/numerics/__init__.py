"""Floating-point routines that the rest of the package shares."""
