"""What the user reads: the failure report, its advice, and the summary."""
