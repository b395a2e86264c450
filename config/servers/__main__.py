"""Find or install the programs of the servers that the environment does not name."""

import os
import sys

from .base import ServerError
from .programs import postgres_program, redis_program

try:
    if not os.environ.get("DATABASE_URL"):
        postgres_program("initdb")
    if not os.environ.get("REDIS_URL"):
        redis_program()
except ServerError as error:
    sys.exit(str(error))
