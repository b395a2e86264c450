"""The project's settings, plus the apps that exist only for tests."""

import os

# The data folder is one that does not exist, so the tests never find the servers of a running `up`.
os.environ.update(SECRET_KEY="only for tests", HTTPS="false", WAYBILL_DATA_DIR="/nonexistent")

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS

INSTALLED_APPS = [
    *INSTALLED_APPS,
    "tests.jobs.shop",
    "tests.tournaments",
]

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
