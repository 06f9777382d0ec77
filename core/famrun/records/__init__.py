"""Stored records: writing, finding, reading and replaying them."""
