"""Episodes with a reward at each step, and optimal play to learn from."""
