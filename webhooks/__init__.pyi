# The public names, for type checkers and for `__init__.py` alike.

from .access import Entitlement as Entitlement
from .access import entitlements as entitlements
from .claims import claim as claim
from .errors import AlreadyClaimed as AlreadyClaimed
from .errors import ClaimError as ClaimError
from .errors import InvalidProof as InvalidProof
from .errors import TryAgain as TryAgain
from .events import Event as Event
from .events import event as event
from .listeners import subscribe as subscribe
from .listeners import subscribe_to_changes as subscribe_to_changes
