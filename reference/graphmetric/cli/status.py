"""The exit statuses that all commands share."""

PROVED = 0
REFUTED = 1
BAD_INPUT = 2
UNDECIDED = 3
OWN_FAULT = 4
# As a shell reports them: 128 plus the number of the signal.
INTERRUPTED = 130
BROKEN_PIPE = 141

OF_VERDICT = {
    "optimal": PROVED,
    "proved": PROVED,
    "suboptimal": REFUTED,
    "infeasible": REFUTED,
    "refuted": REFUTED,
    "undecided": UNDECIDED,
}
"""For the `status` of a verdict or of a verification."""
