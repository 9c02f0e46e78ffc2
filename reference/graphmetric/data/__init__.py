"""Graphs, their pairs, and ways to sample or generate them."""
