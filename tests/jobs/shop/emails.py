"""A task in a module that nothing imports at start-up."""

from tests.jobs.shop.tasks import task


@task
def welcome(name):
    return f"Hello, {name}"
