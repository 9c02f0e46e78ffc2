"""The matrix-free route: Newton's method on a smoothed objective, in passes over the rows."""
