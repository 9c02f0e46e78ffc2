"""Structured network prediction: learn a metric that makes a network the shortest of its kind."""
