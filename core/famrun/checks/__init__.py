"""Holding a family to what it declares: `famrun check` and `famrun calibrate`."""
