"""Results as files: CSV, JSON and HTML."""
