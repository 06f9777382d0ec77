"""Which episodes a subject plays: runs, suites, and dealing them one at a time."""
