"""The `graphmetric` command: one module for each subcommand."""
