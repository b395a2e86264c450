"""A backend for `django.tasks`, or for the `django-tasks` package on Django 5.2."""

from jobs.backends.backend import TaskBackend

__all__ = ["TaskBackend"]
