# The public names, for type checkers and for `__init__.py` alike.

from .errors import InputError as InputError
from .judges.registry import judge as judge
from .judges.verdicts import Contestant as Contestant
from .judges.verdicts import Verdict as Verdict
from .play.lifecycle import cancel as cancel
from .play.lifecycle import pause as pause
from .play.lifecycle import resume as resume
from .reports.documents import report as report
from .starting import plan as plan
from .starting import start as start
