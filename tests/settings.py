"""The project's settings, plus the apps that exist only for tests."""

import os

os.environ.setdefault("SECRET_KEY", "only for tests")

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS

INSTALLED_APPS = [
    *INSTALLED_APPS,
]

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
