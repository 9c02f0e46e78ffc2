"""The programs: what is minimised, and nothing of how."""
