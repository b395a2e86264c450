import contextlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobs import manifest

CLEAN = "slug,name,bundle_id\ncafe,Café Zoë,com.cafe\ngym,Gym,com.gym\n"
EXPECTED = [
    {"slug": "cafe", "name": "Café Zoë", "bundle_id": "com.cafe"},
    {"slug": "gym", "name": "Gym", "bundle_id": "com.gym"},
]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "fleet.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return manifest.read(path, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , ").replace("\n", ",,\n"),
        "Our apps, by name\n\n" + CLEAN + "\n,,\n# retired, for now\n#old\n",
        CLEAN.replace("slug,name,bundle_id", '"SLUG","App Name","Bundle ID"'),
        CLEAN.replace("bundle_id", "bundleId"),
        CLEAN.replace("gym,", "Slug,Name,Bundle ID\ngym,"),
        f"```csv\n{CLEAN}```\n",
        json.dumps(EXPECTED),
        json.dumps({"apps": EXPECTED}),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert [row.values for row in read(content)] == EXPECTED


def test_an_error_names_the_line_in_the_file(read):
    _, row = read("Fleet\n\nslug,name\na,A\n\n,B\n")

    with pytest.raises(manifest.ManifestError, match=r"fleet.csv, line 6: slug is missing"):
        row.require("slug")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("slug,Slug\na,b", "two columns are named slug"),
        ("slug,name\na,Smith, Jones", "line 2: there are more values than columns"),
        ('slug,name\na,"open\nb,B', "Check its quotes"),
        (b"PK\x03\x04\x00\x00\x08\x00\x81", "Save it as CSV"),
        ('[{"slug": "a"},]', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[1]", "item 1: expected an object"),
        ("name,slug\n#1 Pizza,pizza", "line 2: '#1 Pizza' could be a value or a comment"),
        ('[{"slug": "a\\u0000"}]', "item 1: slug holds a NUL"),
    ],
    ids=range(10),
)
def test_an_unusable_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(manifest.ManifestError, match=cause):
        read(content)


@pytest.mark.parametrize("cell", ["1234567", "1234567.0", "1,234,567", "1.234.567", "1 234 567"])
def test_whole_numbers_survive_a_spreadsheet(read, cell):
    [row] = read(f"slug;apple_app_id\na;{cell}")

    assert row.integer("apple_app_id") == 1234567


def test_a_shortened_number_is_refused(read):
    [row] = read("slug,apple_app_id\na,1.23457E+09")

    with pytest.raises(manifest.ManifestError, match="format the column as text"):
        row.integer("apple_app_id")


@pytest.mark.parametrize("content", ["7\n8\n", "Token\n7\n8", '[7, "8"]'])
def test_a_plain_list_needs_no_header(read, content):
    assert [row.get("token") for row in read(content, columns=["token"], bare="token")] == [
        "7",
        "8",
    ]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from([b"", CLEAN.encode(), b'[{"slug":']), st.binary() | st.text(',;"\r\n\0a]}1'))
def test_any_file_is_read_or_refused(read, start, rest):
    with contextlib.suppress(manifest.ManifestError):
        rows = read(start + (rest if isinstance(rest, bytes) else rest.encode()))
        assert all(isinstance(value, str) for row in rows for value in row.values.values())


def test_a_quoted_value_may_start_like_a_comment(read):
    assert [row.get("name") for row in read('name,slug\n"#1 Pizza",a\n"# 2",b')] == [
        "#1 Pizza",
        "# 2",
    ]


def test_a_json_number_keeps_its_digits(read):
    [row] = read('[{"slug": "a", "version": 1.10, "apple_app_id": 1234567.0}]')

    assert (row.get("version"), row.integer("apple_app_id")) == ("1.10", 1234567)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["€10", "1\xa0000\xa0€", "£5 Café", "Zoë™", "½ «x»", "A\xa0B"])
def test_a_short_file_keeps_its_symbols(read, name, encoding):
    [row] = read(f"name\n{name}\n".encode(encoding))

    assert row.get("name") == name
