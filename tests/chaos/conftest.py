from tests.topologies.conftest import start  # noqa: F401
