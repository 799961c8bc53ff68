"""Keeps text from a user's file from acting on a terminal."""


def printable(text: str) -> str:
    """Control, format and surrogate characters become visible escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
