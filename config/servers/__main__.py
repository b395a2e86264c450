"""Find or install the programs of the servers that the environment does not name."""

import os
import sys

from .base import ServerError
from .programs import postgres_program, redis_program

try:
    if "DATABASE_URL" not in os.environ:
        postgres_program("initdb")
    if "REDIS_URL" not in os.environ:
        redis_program()
except ServerError as error:
    sys.exit(str(error))
