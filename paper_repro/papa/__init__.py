"""Papa, Clémençon and Bellet, "On Graph Reconstruction via Empirical Risk Minimization"."""
