"""The exact optimum, and regret."""
