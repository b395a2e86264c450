from tests.jobs.conftest import own_registry  # noqa: F401
