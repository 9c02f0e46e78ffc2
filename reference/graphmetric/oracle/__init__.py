"""Certificates, verdicts on anyone's answer, and export to other solvers."""
