"""Finding, reading and changing contracts."""
