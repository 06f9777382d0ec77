"""Scoring episodes, and summarising them."""
