import inspect
from typing import Any

from django.core import checks
from django.core.exceptions import ImproperlyConfigured

import jobs
from releases import conf


def check_settings(**kwargs: Any) -> list[checks.CheckMessage]:
    try:
        on_change = conf.current().on_change
    except (ImproperlyConfigured, TypeError) as error:
        hint = "docs/releases.md lists the settings. A build's command is a list of strings."
        return [checks.Error(str(error), hint=hint, id="releases.E001")]
    try:
        if on_change:
            inspect.signature(jobs.find_handler(on_change)).bind(change={})
    except (LookupError, TypeError) as error:
        hint = 'RELEASES["ON_CHANGE"] names a job handler whose one argument is `change: dict`.'
        return [checks.Error(str(error), hint=hint, id="releases.E002")]
    return []
