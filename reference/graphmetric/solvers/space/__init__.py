"""The problem as the solvers see it: whitened, split at the kink, and as linear maps."""
