"""The points of a test, their IDs, and what came of trying them."""
