import json
import sys
from pathlib import Path

import pytest
from django.core.checks import run_checks

from jobs.testing import run_jobs
from releases.artifacts.storage import storage_of
from tests.releases.conftest import has_ended
from tests.support import wait_until

REPORT = """
import json, os, shutil, sys
print("password is", os.environ["SIGNING"])
print("\\x1b[32mgreen\\x1b[0m", file=sys.stderr)
seen = {"argv": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd(), "files": os.listdir()}
json.dump(seen, open(os.environ["RELEASE_ROOT"] + "/seen.json", "w"))
shutil.copy(os.environ["RELEASE_ROOT"] + "/acme/1.7.5-42.aab", os.environ["RELEASE_OUTPUT"])
"""


@pytest.fixture
def build_with(world, settings):
    def build(*command, **options):
        settings.RELEASES["BUILDS"]["android"] = {"command": command, **options}
        acme = world.android_brand()
        acme.ship()
        return acme

    return build


def test_a_build_gets_its_own_folder_its_named_secrets_and_no_shell(world, build_with, monkeypatch):
    monkeypatch.setenv("WAYBILL_SECRET_ACME_SIGNING", "open sesame")
    monkeypatch.setenv("WAYBILL_SECRET_OTHER", "not for builds")

    acme = build_with(
        *(sys.executable, "-c", REPORT, "brand:{app}", "{build_number}; $HOME {unknown}"),
        secrets={"SIGNING": "{app}-signing"},
        env={"FLAVOR": "{app}"},
    )

    seen = json.loads((world.root / "seen.json").read_text())
    assert acme.release.state == "in_review"
    assert seen["argv"] == ["brand:acme", "42; $HOME {unknown}"]
    assert (seen["env"]["FLAVOR"], seen["env"]["RELEASE_BUILD_NUMBER"]) == ("acme", "42")
    assert not [name for name in seen["env"] if "SECRET" in name or name.endswith("_URL")]
    assert (seen["files"], Path(seen["cwd"]).exists()) == ([], False)
    logged = {line.split(" INFO ")[1] for line in acme.job("build_android").log_lines()}
    assert logged == {"password is ********", "green"}


@pytest.mark.parametrize(
    ("command", "options", "said"),
    [
        (["sh", "-c", "printf 'no profile'; exit 3"], {}, "ended with status 3.\nno profile"),
        (["true"], {}, "succeeded but wrote no file"),
        (["no-such-program"], {}, "no-such-program cannot be run"),
        (["true"], {"secrets": {"KEY": "absent"}}, "The secret 'absent' has no value"),
        (["sh", "-c", "echo junk > {output}"], {}, "acme.aab is not a usable .aab file"),
        (["cp", "{root}/acme/1.7.5-43.aab", "{output}"], {}, "versionCode is 43"),
    ],
)
def test_a_failed_build_says_why_and_is_not_repeated(build_with, command, options, said):
    acme = build_with(*command, **options)

    assert said in acme.android.attention
    assert acme.job("build_android").attempts == 1
    assert acme.play.counts["edits"] == 0


@pytest.mark.parametrize(("ending", "timeout"), [("wait", 1), ("exit 1", 60)])
def test_nothing_of_a_build_outlives_it(world, build_with, ending, timeout):
    stubborn = "(trap '' TERM; exec sleep 600) & echo $! > {root}/pid"

    acme = build_with("sh", "-c", f"{stubborn}; {ending}", timeout=timeout)

    assert ("stopped after 1 seconds" in acme.android.attention) == (ending == "wait")
    pid = int((world.root / "pid").read_text())
    wait_until(lambda: has_ended(pid))


def test_artifacts_go_through_the_projects_storage(world, settings):
    memory = {"BACKEND": "django.core.files.storage.InMemoryStorage"}
    settings.STORAGES = {**settings.STORAGES, "releases": memory}
    acme = world.brand()

    assert acme.ship().state == "in_review"
    assert len(storage_of(acme.app).listdir("acme")[1]) == 2
    assert not (world.root / ".release-artifacts").exists()


def test_an_artifact_that_this_machine_cannot_see_names_the_setting(world):
    acme = world.android_brand()
    acme.start()
    run_jobs("releases-android")
    storage_of(acme.app).delete(acme.android.artifact)

    world.work()

    assert 'shared STORAGES["releases"]' in acme.android.attention


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"BUILDS": {"ios": {"command": "fastlane build"}}}, "Expected `array`"),
        ({"BUILD": {}}, "unknown field `BUILD`"),
        ({"APPLE_RATE": "fast"}, "APPLE_RATE"),
        ({"ON_CHANGE": "shop.missing"}, "shop.missing"),
        ({"ON_CHANGE": "releases.reconcile"}, "argument 'change'"),
    ],
)
def test_a_bad_setting_stops_start_up(settings, given, said):
    settings.RELEASES = given

    (error,) = [one for one in run_checks() if one.id.startswith("releases.")]

    assert said in error.msg


@pytest.mark.parametrize(
    ("secret", "printing"),
    [
        ('{"private_key": "BEGIN\\nhush-hush\\nEND"}', "json.loads(key)['private_key']"),
        ('{\n  "password": "hush-hush",\n  "user": "ci"\n}', "json.loads(key)"),
        ("hush" * 25_000, "key"),
    ],
    ids=["a key inside JSON", "JSON written another way", "a long line"],
)
def test_no_part_of_a_secret_is_logged(build_with, monkeypatch, secret, printing):
    monkeypatch.setenv("WAYBILL_SECRET_KEY", secret)
    script = f"import json, os; key = os.environ['KEY']; print({printing}); exit(1)"

    acme = build_with(sys.executable, "-c", script, secrets={"KEY": "key"})

    said = acme.android.attention + "".join(acme.job("build_android").log_lines())
    assert "********" in said
    assert "hush" not in said
