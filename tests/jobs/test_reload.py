import time

from jobs.models import Worker
from tests.support import wait_until

SETTINGS = """
from tests.jobs.settings import *
INSTALLED_APPS = [*INSTALLED_APPS, "draft"]
"""


def test_reload_outlives_a_syntax_error_and_sees_modules_that_are_imported_late(
    start_worker, tmp_path, capfd
):
    (tmp_path / "draft_settings.py").write_text(SETTINGS)
    (app := tmp_path / "draft").mkdir()
    for name in ("__init__", "handlers", "late"):
        (app / f"{name}.py").touch()
    start_worker("--reload", DJANGO_SETTINGS_MODULE="draft_settings", PYTHONPATH=str(tmp_path))
    seen = set()

    def replaced(file):
        (app / file).touch()  # Again at each look, since the watcher may not have begun.
        return not Worker.objects.filter(name__in=seen).exists()

    def started():
        wait_until(Worker.objects.exclude(name__in=seen).exists, 60)
        seen.update(Worker.objects.values_list("name", flat=True))

    started()
    wait_until(lambda: replaced("late.py"), 60, interval=0.5)
    started()
    (app / "handlers.py").write_text("def broken(:\n")
    wait_until(lambda: replaced("handlers.py"), 60, interval=0.5)
    wait_until(lambda: "waits for the code to change" in capfd.readouterr().err, 60, interval=0.5)
    time.sleep(2)
    (app / "handlers.py").write_text("")
    started()
