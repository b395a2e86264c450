"""Text past a limit is refused under a memory cap, and below the limits it costs in proportion."""

from functools import partial

import pytest

from releases import metadata
from releases.errors import BadInput
from releases.metadata import files, locales
from releases.models import App
from releases.states import Platform
from tests.limits.support import assert_proportional, capped, sparse


@pytest.fixture
def root(settings, tmp_path):
    settings.RELEASES = {"ROOT": tmp_path}
    return tmp_path


def read(platform=Platform.IOS, folder="."):
    return metadata.read(App(metadata_dir=folder), platform, "42")


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.mark.parametrize(
    "name",
    [
        "en-US/description.txt",
        "review_information/demo_password.txt",
        "android/en-US/changelogs/42.txt",
    ],
)
def test_a_file_larger_than_memory_is_refused_unread(root, name):
    sparse(made(root / name), 8 << 30)

    with capped(megabytes=8), pytest.raises(BadInput, match=f"{name}: .* up to 256 KB"):
        read(Platform.ANDROID if name.startswith("android") else Platform.IOS)


def test_a_file_without_end_is_refused_unread(root):
    made(root / "en-US/description.txt").symlink_to("/dev/zero")

    with capped(megabytes=8), pytest.raises(BadInput, match="is not a text file"):
        read()


@pytest.mark.parametrize("name", ["support_url.txt", "apple_tv_privacy_policy.txt"])
def test_a_default_that_every_locale_would_multiply_is_refused(root, name):
    made(root / "default" / name).write_text("https://".ljust(files.MAX_FILE_BYTES, "a"))
    for locale in locales.APP_STORE:
        (root / locale).mkdir()

    with capped(megabytes=8), pytest.raises(BadInput, match="characters; the limit is"):
        read()


def test_a_folder_of_too_many_files_is_refused(root):
    for number in range(files.MAX_ENTRIES + 1):
        made(root / f"en-US/{number}.txt").touch()

    with capped(megabytes=16), pytest.raises(BadInput, match="en-US: holds more than 10,000"):
        read()


def test_stray_files_cost_in_proportion_and_give_few_warnings(root):
    def prepare(count):
        for number in range(count):
            made(root / f"{count}/en-US/{number}.txt").touch()
        return partial(read, folder=str(count))

    assert_proportional(prepare, 100)

    _, warnings = read(folder="1000")
    assert warnings[files.MAX_SHOWN :] == ["And 980 more."]
