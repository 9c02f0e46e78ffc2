plots:
  - gap
