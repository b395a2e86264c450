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
