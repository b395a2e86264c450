import pytest
from django.core.exceptions import ValidationError

from jobs.secrets import MissingSecret, secret, validate_name


@pytest.fixture
def folder(tmp_path, settings):
    (tmp_path / "secrets").mkdir()
    settings.JOBS = {"SECRETS_DIR": tmp_path / "secrets"}
    return tmp_path / "secrets"


def test_the_environment_comes_before_the_folder(folder, monkeypatch):
    (folder / "acme-key.p8").write_text("from the file\n")
    assert secret("acme-key.p8") == "from the file"

    monkeypatch.setenv("WAYBILL_SECRET_ACME_KEY_P8", "from the environment")

    assert secret("acme-key.p8") == "from the environment"


def test_an_empty_secret_is_missing_and_the_error_says_where_to_put_it(folder):
    (folder / "acme").write_text("\n")

    with pytest.raises(MissingSecret, match="WAYBILL_SECRET_ACME"):
        secret("acme")


def test_a_name_cannot_reach_other_variables(monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "private")

    with pytest.raises(MissingSecret):
        secret("SECRET_KEY")


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "..", "", "a\n", "-----BEGIN"])
def test_a_name_cannot_leave_the_folder_and_is_not_echoed(folder, name):
    (folder.parent / "outside").write_text("private")

    with pytest.raises(MissingSecret, match=r"^A secret's name is"):
        secret(name)
    with pytest.raises(ValidationError):
        validate_name(name)


def test_a_binary_file_is_refused_without_showing_it(folder):
    (folder / "key").write_bytes(b"private\xff")

    with pytest.raises(MissingSecret, match=r"^The file of the secret 'key' is not UTF-8 text.$"):
        secret("key")
