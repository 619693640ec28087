"""The error that users see, and the phrases that its messages share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# One slash is enough, as that is what becomes of an address that is taken for a path.
_ADDRESS = re.compile(
    r"(\b(?:\w{2,9}:/(?=/)|(?:https?|s3):)/)(?:[^\s/@]*@|[^\s/:]*:(?!\d+/)[^\s@]*@)?([^\s?]*)(\?\S*=\S*)?"
)


class LandechoError(Exception):
    """Bad input or usage. The message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


class DamagedError(LandechoError):
    """An input file cannot be read, and `--skip-damaged` may go on without it."""


class PassingError(LandechoError):
    """The network or the cluster failed, and the same command may well work later."""


def without_secrets(text: str) -> str:
    """Addresses lose their passwords and their queries, which may hold a signature."""
    return _ADDRESS.sub(r"\1\2", text)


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
