"""What `up --demo` shows. Each app has a module here, named after it, with any of these:

    def services(folder: Path) -> ContextManager[Mapping[str, str]]
        Entered on every `up --demo`, after the migrations and before the web server and workers
        start. It runs stand-ins in threads and yields environment variables for those processes.
        `folder` is the app's own, and is kept with the data.

    def seed(site: str) -> str
        Called once per database, when the web server at the URL `site` and the workers are
        running. It adds rows and jobs, and returns a line that says what to look at.

    def resume(site: str) -> None
        Called on every `up --demo`, after `seed`.

Handlers and schedules in these modules exist only in the demo.
"""

import pkgutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType

from .. import extras, local


def modules() -> dict[str, ModuleType]:
    """The demo module of each installed app."""
    written = {module.name for module in pkgutil.iter_modules(__path__)}
    apps = [app for app in ("jobs", *extras.available_apps()) if app in written]
    return {app: import_module(f"{__name__}.{app}") for app in apps}


@contextmanager
def services() -> Iterator[dict[str, str]]:
    """Run every app's stand-ins, and yield the environment that points at them."""
    environment: dict[str, str] = {}
    with ExitStack() as stack:
        for app, module in modules().items():
            if hasattr(module, "services"):
                folder = local.private_file(f"demo-{app}")
                folder.mkdir(mode=0o700, exist_ok=True)
                environment |= stack.enter_context(module.services(folder))
        yield environment


def seed(site: str) -> list[str]:
    """Seed the apps that have not been, and return what each says to look at."""
    from .models import Seeded

    lines = []
    for app, module in modules().items():
        if hasattr(module, "seed"):
            seeded = Seeded.objects.filter(app=app).first()
            lines.append((seeded or Seeded.objects.create(app=app, line=module.seed(site))).line)
        if hasattr(module, "resume"):
            module.resume(site)
    return lines
