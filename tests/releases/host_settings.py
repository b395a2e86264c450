"""A stranger's project, with nothing configured that the README does not ask for."""

import os

import environ

SECRET_KEY = "tests"
INSTALLED_APPS = ["django_rq", "jobs", "releases"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates"}]
DATABASES = {"default": environ.Env.db_url_config(os.environ["DATABASE_URL"])}
RQ_QUEUES = {"default": {"URL": os.environ["REDIS_URL"]}}
