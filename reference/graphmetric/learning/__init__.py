"""Structured network prediction: learn a metric under which a network is the shortest of its kind."""
