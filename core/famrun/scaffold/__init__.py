"""`famrun new`: the templates of a plugin."""
