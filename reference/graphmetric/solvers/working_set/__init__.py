"""Exact solves on the few pairs near the kink, by cvxpy or an interior-point method."""
