"""The errors that callers of `tournaments` may want to catch."""


class InputError(ValueError):
    """The files, options or request cannot be used. The message names the place and the cause."""


def quote(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def some(names: list[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(name[:60] for name in names[:limit]) + more
