import pytest

from releases import metadata, steering
from releases.errors import BadInput
from releases.models import App
from releases.planning import Source
from releases.states import Platform


@pytest.fixture
def read(settings, tmp_path):
    settings.RELEASES = {"ROOT": tmp_path}

    def read(files, platform=Platform.IOS, **fields):
        for name, content in files.items():
            path = tmp_path / "acme/fastlane/metadata" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return metadata.read(App(**{"metadata_dir": "acme"} | fields), platform, "42")

    return read


def test_defaults_fill_a_locale_unless_an_empty_file_blocks_them(read):
    text, warnings = read(
        {
            "default/release_notes.txt": "Fixes",
            "en-US/name.txt": "Acme\n",
            "de-DE/release_notes.txt": "",
            "ja/.gitkeep": "",
            "android/en-US/title.txt": "Acme",
        }
    )

    notes = {"whatsNew": "Fixes"}
    assert text["version_text"] == {"de-DE": {}, "en-US": notes, "ja": notes}
    assert text["app_text"]["en-US"] == {"name": "Acme"}
    assert warnings == []


def test_files_as_people_save_them_read_the_same(read):
    text, _ = read({"EN_us/Description.TXT": "\ufeffCafé\r\nmenu\r\n", ".DS_Store": b"\xff"})

    assert text["version_text"] == {"en-US": {"description": "Café\nmenu"}}


def test_play_notes_are_those_of_the_version_code_or_else_the_default(read):
    files = {
        "android/en-US/changelogs/42.txt": "This one",
        "android/en-US/changelogs/default.txt": "Any",
        "android/ja-JP/changelogs/41.txt": "Old",
        "android/ja-JP/changelogs/default.txt": "Any",
    }
    apart = {"metadata_dir": "", "android_metadata_dir": "acme/fastlane"}

    assert read(files, Platform.ANDROID)[0]["notes"] == {"en-US": "This one", "ja-JP": "Any"}
    assert read(files, Platform.ANDROID, **apart) == read(files, Platform.ANDROID)


@pytest.mark.parametrize(
    ("name", "field", "limit"),
    [
        ("en-US/name.txt", "name", 30),
        ("en-US/subtitle.txt", "subtitle", 30),
        ("en-US/keywords.txt", "keywords", 100),
        ("en-US/promotional_text.txt", "promotionalText", 170),
        ("en-US/description.txt", "description", 4000),
        ("en-US/release_notes.txt", "whatsNew", 4000),
        ("android/en-US/title.txt", "title", 30),
        ("android/en-US/short_description.txt", "shortDescription", 80),
        ("android/en-US/full_description.txt", "fullDescription", 4000),
        ("android/en-US/changelogs/default.txt", "releaseNotes", 500),
    ],
)
def test_limits_count_characters_and_name_the_file_and_field(read, name, field, limit):
    platform = Platform.ANDROID if name.startswith("android") else Platform.IOS
    read({name: "é" * limit + "\n"}, platform)

    with pytest.raises(BadInput, match=f"{name}: {field} has {limit + 1:,} characters"):
        read({name: "é" * (limit + 1)}, platform)


def test_every_fault_is_reported_at_once(read):
    files = {
        "ja-JP/name.txt": "Acme",
        "en-US/name.txt": "Acme".encode("utf-16"),
        "en-US/support_url.txt": "acme.example",
        "en-US/description.txt": "x" * 300_000,
    }

    with pytest.raises(BadInput) as raised:
        read(files)

    assert [line.split("metadata/")[1] for line in str(raised.value).splitlines()] == [
        "en-US/description.txt: is not a text file of up to 256 KB.",
        "en-US/support_url.txt: supportUrl is not an address that starts with https://.",
        "en-US/name.txt: name is not UTF-8. Save the file as UTF-8.",
        "ja-JP: 'ja-JP' is not a locale of the App Store (try ja).",
    ]


def test_apples_spelling_of_a_locale_is_refused_for_play(read):
    with pytest.raises(BadInput, match=r"'ja' is not a locale of Google Play \(try ja-JP\)"):
        read({"android/ja/title.txt": "Acme"}, Platform.ANDROID)


def test_what_will_not_be_sent_is_warned_of(read):
    _, warnings = read({"en-US/descripton.txt": "Typo", "en-US/keywords.txt": "é" * 60})

    assert "is not sent, as no field has that name (try description.txt)" in warnings[0]
    assert "over 100 bytes" in warnings[1]


def test_everything_in_the_folders_reaches_the_stores_and_the_password_no_row(world):
    acme = world.brand()
    for path, text in {
        "copyright.txt": "2027 Acme",
        "primary_category.txt": "Food & Drink",
        "review_information/demo_user.txt": "reviewer",
        "review_information/demo_password.txt": "open sesame",
        "default/release_notes.txt": "Neu",
        "de-DE/name.txt": "Acme DE",
        "de-DE/description.txt": "Hallo",
        "de-DE/keywords.txt": "essen",
        "android/de-DE/title.txt": "Acme DE",
    }.items():
        acme.write(path, text)

    assert acme.ship().state == "in_review"

    apple = acme.apple
    assert apple.version["copyright"] == "2027 Acme"
    assert apple.all("appInfos")[-1].link("primaryCategory").id == "FOOD_AND_DRINK"
    assert apple.all("appInfoLocalizations")[-1]["name"] == "Acme DE"
    assert apple.version.link("appStoreReviewDetail")["demoAccountPassword"] == "open sesame"
    assert acme.play.content.listings["de-DE"] == {"language": "de-DE", "title": "Acme DE"}
    assert acme.play.content.listings["en-US"]["fullDescription"] == "The Acme app."
    rows = [acme.ios.text, acme.history, *world.jobs.values()]
    assert "sesame" not in repr(rows)


def test_text_that_the_stores_already_have_is_not_written(world):
    acme = world.brand("upload_failed")
    acme.play.content.listings["en-US"]["shortDescription"] = "Order ahead, skip the line\n"
    acme.ship()
    world.traffic.clear()

    steering.resubmit(acme.release, build=Source())
    world.work()

    assert acme.release.state == "in_review"
    assert not world.requests("PATCH", "Localizations") + world.requests("PUT", "listings")


def test_a_link_out_of_the_root_is_not_read(world, tmp_path_factory):
    acme = world.ios_brand()
    outside = tmp_path_factory.mktemp("outside") / "key"
    outside.write_text("private")
    (acme.folder / "en-US" / "promotional_text.txt").symlink_to(outside)

    with pytest.raises(BadInput, match=r"promotional_text\.txt: is a link to a file outside"):
        acme.start()
