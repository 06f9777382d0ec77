"""The optimum over a grid of timings."""
