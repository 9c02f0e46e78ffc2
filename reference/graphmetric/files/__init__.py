"""Reading the files that people have, and writing ours safely."""
