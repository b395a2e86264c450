from contextlib import ExitStack

import pytest


@pytest.fixture
def start():
    """Enters a context manager until the end of the test."""
    with ExitStack() as stack:
        yield stack.enter_context
