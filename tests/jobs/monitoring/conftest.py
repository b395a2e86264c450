from tests.jobs.admin.conftest import till  # noqa: F401
