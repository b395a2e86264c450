# The public names, for type checkers and for `__init__.py` alike.

from .answers import HttpError as HttpError
from .answers import Judge as Judge
from .answers import Refused as Refused
from .answers import Unavailable as Unavailable
from .answers import describe as describe
from .answers import judge as judge
from .answers import retry_after as retry_after
from .client import Client as Client
