"""From the costs of pairs to the cheapest network of a given structure, and how to score it."""
