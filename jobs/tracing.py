"""Carrying a trace from the code that enqueues to the handler."""


def current_trace() -> str:
    """What a new job stores of the trace that is active, if any."""
    return ""
