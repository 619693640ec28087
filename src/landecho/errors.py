"""The error that users see, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class LandechoError(Exception):
    """Bad input or usage. The message names the cause and the remedy."""


def listing(names: Iterable[object], limit: int = 5) -> str:
    """Join the first few names and count the rest: 'a, b and 7 more'."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def choices(wrong: str, known: Iterable[object]) -> str:
    """A sentence that offers the likeliest of the known names, or lists them."""
    names = {str(name).lower(): str(name) for name in known}
    close = get_close_matches(wrong.lower(), names, n=1, cutoff=0.75)
    return f"Did you mean {names[close[0]]!r}?" if close else f"Choose from: {listing(names.values(), 20)}."
