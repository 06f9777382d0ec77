"""Framings: the same game, in other words."""
