"""Bounds on the optimum that hold whatever a solver returned."""
