"""Other people's harnesses, each driving the one runner."""
