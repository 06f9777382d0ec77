"""One block in one run of a test: finding its points, cancelling it, and judging how it ended."""
