"""Escaping text for a terminal. This imports nothing, so that the keeper can use it."""


def printable(text: str) -> str:
    """Escape control characters, so that text can neither move the cursor nor fake a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
