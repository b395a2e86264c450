import json
import secrets
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from config import environment, local
from tests.support import manage


def read_settings(variables, *names):
    script = (
        "import json; from django.conf import settings;"
        f"print(json.dumps([getattr(settings, name) for name in {names}]))"
    )
    return json.loads(manage("shell", "--no-imports", "-c", script, env=variables).stdout)


def test_with_no_environment_debug_is_off_and_the_key_is_generated_and_kept(
    bare_environment, tmp_path
):
    debug, key, hosts = read_settings(bare_environment, "DEBUG", "SECRET_KEY", "ALLOWED_HOSTS")

    assert debug is False
    assert len(key) >= 50
    assert hosts == ["localhost", "127.0.0.1", "[::1]"]
    assert read_settings(bare_environment, "SECRET_KEY") == [key]
    assert stat.S_IMODE((tmp_path / "data" / "secret-key").stat().st_mode) == 0o600


def test_racing_first_starts_agree_on_a_secret(monkeypatch, tmp_path):
    monkeypatch.setenv("WAYBILL_DATA_DIR", str(tmp_path))

    with ThreadPoolExecutor(8) as pool:
        seen = set(pool.map(lambda _: local.kept_secret("key", size=50), range(32)))

    assert seen == {(tmp_path / "key").read_text()}


def test_the_documented_production_environment_passes_the_deployment_check(
    bare_environment, tmp_path
):
    production = bare_environment | {
        "SECRET_KEY": secrets.token_urlsafe(50),
        "ALLOWED_HOSTS": "jobs.example.com",
    }

    done = manage("check", "--deploy", "--fail-level", "WARNING", env=production)

    assert "no issues" in done.stdout
    assert not (tmp_path / "data").exists()


def test_json_logs_are_one_document_a_line(bare_environment):
    script = (
        "import logging; from pathlib import Path; logging.getLogger('shop')"
        ".info('two\\nlines', extra={'level': 3, 'request': Path('/hook?token=hush')})"
    )

    done = manage("shell", "-v0", "-c", script, env=bare_environment | {"JSON_LOGS": "true"})

    (line,) = done.stderr.splitlines()
    expected = {"message": "two\nlines", "level": "INFO", "request": "/hook?token=***"}
    assert json.loads(line).items() >= expected.items()


@pytest.mark.parametrize("command", ["migrate", "jobs status"])
def test_a_command_with_no_database_says_how_to_get_one(bare_environment, command):
    done = manage(*command.split(), env=bare_environment, check=False)

    assert done.returncode == 1
    assert "manage.py up" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.django_db
@pytest.mark.parametrize("path", ["/admin/login/", "/static/admin/css/base.css", "/nowhere/"])
def test_every_response_carries_the_content_security_policy(client, path):
    assert client.get(path).headers["Content-Security-Policy"] == (
        "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    )


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("HTTPS", "enabled", environment.switch),
        ("DATABASE_URL", "waybill:hush@localhost", environment.database),
        ("DATABASE_URL", "postgres://waybill:hush@db:port/name", environment.database),
        ("WEBHOOKS", "{hush", environment.json_object),
        ("WEBHOOKS", "[]", environment.json_object),
        ("TIME_ZONE", "London", environment.time_zone),
        ("LOG_LEVEL", "loud", environment.log_level),
        ("PORT", "http", lambda name: environment.number(name, 8000)),
    ],
)
def test_a_bad_variable_is_named_and_its_value_is_not(monkeypatch, name, value, read):
    monkeypatch.setenv(name, value)

    with pytest.raises(SystemExit, match=f"{name} must be") as refusal:
        read(name)

    assert "hush" not in str(refusal.value)


def test_an_empty_variable_is_unset_and_a_secret_may_start_with_a_dollar(bare_environment):
    given = {"SECRET_KEY": "$abc", "ALLOWED_HOSTS": "a.example", "HTTPS": "", "DATABASE_URL": ""}

    assert read_settings(bare_environment | given, "SECRET_KEY", "HTTPS") == ["$abc", True]
