"""Finding plugins, and assembling families from what they give."""
