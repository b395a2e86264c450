"""Reads a list of apps, or any small table, from CSV as people save it or from JSON."""

import csv
import io
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from jobs.values import storable

MAX_BYTES = 256 * 1024 * 1024
MAX_LINES_ABOVE_HEADER = 20
SHARED_COLUMNS = ("slug", "name", "bundle_id", "apple_app_id", "package_name")
SHARED_ALIASES = {
    "app_name": "name",
    "bundle_identifier": "bundle_id",
    "app_apple_id": "apple_app_id",
    "apple_id": "apple_app_id",
    "package": "package_name",
}
# A comment, or the fence of a Markdown block.
_REMARK = re.compile(r"#+(\s|$)|```")
_YES, _NO = {"1", "true", "yes", "y", "on", "x"}, {"0", "false", "no", "n", "off"}


class ManifestError(ValueError):
    """The file cannot be used. The message names the place and the cause."""


@dataclass(frozen=True, slots=True)
class Row:
    """One record, with trimmed text under lower_snake_case column names."""

    line: int  # In JSON, the position in the list.
    values: Mapping[str, str]
    place: str  # "fleet.csv, line 3"

    def get(self, column: str, default: str = "") -> str:
        return self.values.get(column) or default

    def require(self, column: str) -> str:
        if value := self.get(column):
            return value
        raise self.error(f"{column} is missing.")

    def integer(self, column: str) -> int | None:
        """A whole number, also as a spreadsheet groups or pads it. None if the cell is empty."""
        value = self.get(column)
        if not value:
            return None
        if whole := re.fullmatch(r"([0-9]{1,30})(?:[.,]00?)?", value):
            return int(whole[1])
        if re.fullmatch(r"[0-9]{1,3}([,.'\u2019\s])[0-9]{3}(?:\1[0-9]{3}){0,8}", value):
            return int(re.sub(r"\D", "", value))
        raise self.error(
            f"{column} is {value[:40]!r}, which is not a whole number. If a spreadsheet shortened "
            "it, format the column as text and export it again."
        )

    def boolean(self, column: str) -> bool | None:
        """Yes or no in any usual spelling. None if the cell is empty."""
        value = self.get(column).lower()
        if value and value not in _YES | _NO:
            raise self.error(f"{column} is {value[:40]!r}. Write yes or no.")
        return value in _YES if value else None

    def error(self, problem: str) -> ManifestError:
        return ManifestError(f"{self.place}: {problem}")


def read(
    path: str | Path,
    *,
    columns: Collection[str] = SHARED_COLUMNS,
    aliases: Mapping[str, str] | None = None,
    bare: str | None = None,
) -> list[Row]:
    """Every record of the file, with all of its columns.

    The header is the line near the top that names most of `columns`. `aliases` maps further
    spellings to column names. A plain list with no header is read as the column `bare`, if given.
    """
    path = Path(path)
    text = _read_text(path)
    names = _Names(columns, {**SHARED_ALIASES, **(aliases or {})})
    if path.suffix.lower() == ".json" or text.lstrip().startswith(("[", "{")):
        return list(_json_rows(path.name, text, names, bare))
    try:
        return list(_csv_rows(path.name, text, names, bare))
    except csv.Error as error:
        raise ManifestError(f"{path.name} is not valid CSV: {error}. Check its quotes.") from None


class _Names:
    """Turns "Bundle ID", "bundleId" and "BUNDLEID" into "bundle_id"."""

    def __init__(self, columns: Collection[str], aliases: Mapping[str, str]) -> None:
        self.columns = columns
        spellings = {**aliases, **{column: column for column in columns}}
        self._known = {key.replace("_", ""): column for key, column in spellings.items()}

    def __call__(self, title: str) -> str:
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", title).lower())
        return self._known.get("".join(words), "_".join(words))

    def of_header(self, place: str, titles: Collection[str]) -> list[str]:
        header = [self(title) for title in titles]
        seen = set()
        for name in filter(None, header):
            if name in seen:
                raise ManifestError(f"{place}: two columns are named {name}. Remove one.")
            seen.add(name)
        return header


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # A pipe has none.
            data = b"" if size > MAX_BYTES else file.read(size or MAX_BYTES + 1)
    except OSError as error:
        raise ManifestError(f"{path} cannot be read: {error.strerror}.") from None
    if max(size, len(data)) > MAX_BYTES:
        raise ManifestError(f"{path.name} is larger than {MAX_BYTES >> 20} MB. Split it.")
    # With no sample to judge, the first encoding that fits wins. By its looks, the UTF-8 of a
    # short "€10" would lose to Windows-1252.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None or "\0" in str(match):
        raise ManifestError(f"{path.name} is not CSV or JSON text. Save it as CSV in UTF-8.")
    return str(match)


def _csv_rows(file: str, text: str, names: _Names, bare: str | None) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    found = _find_header(lines, names)
    if found is None and bare is None:
        raise ManifestError(
            f"{file} has no header. One of its first {MAX_LINES_ABOVE_HEADER} lines must name the "
            f"columns, such as {', '.join(names.columns)}."
        )
    start, delimiter = found or (0, ",")
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    header = names.of_header(file, next(reader)) if found else [str(bare)]
    line = start + reader.line_num
    for record in reader:
        typed, line = lines[line].lstrip(), start + reader.line_num
        cells = [cell.strip() for cell in record]
        is_bare_remark = typed.startswith("#") and len(cells) == 1 < len(header)
        if not any(cells) or is_bare_remark or _REMARK.match(typed):
            continue
        if found and names(cells[0]) == header[0] and list(map(names, cells)) == header:
            continue  # Two exports joined end to end.
        values = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        row = Row(line, values, f"{file}, line {line}")
        if typed.startswith("#"):  # "#1 Pizza" and "#N/A" must not vanish as comments.
            raise row.error(
                f"{cells[0][:40]!r} could be a value or a comment. Put quotes around a value, or a "
                "space after the # of a comment."
            )
        if any(cells[len(header) :]):
            raise row.error(
                f"there are more values than columns ({', '.join(header)}). Name every column in "
                f"a header, and put quotes around a value that contains {delimiter!r}."
            )
        yield row


def _find_header(lines: list[str], names: _Names) -> tuple[int, str] | None:
    """The index of the header line and its delimiter."""
    best, most = None, 0
    for index, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        for delimiter in ",;\t|":
            known = {names(title) for title in line[:10_000].split(delimiter)} & {*names.columns}
            if len(known) > most:
                best, most = (index, delimiter), len(known)
    return best


def _json_rows(file: str, text: str, names: _Names, bare: str | None) -> Iterator[Row]:
    try:
        document = json.loads(text, parse_float=str)  # The version 1.10 is not 1.1.
    except (ValueError, RecursionError) as error:
        raise ManifestError(f"{file} is not valid JSON: {error}.") from None
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list)]
        document = document.get("apps", lists[0] if len(lists) == 1 else None)
    if not isinstance(document, list):
        raise ManifestError(f'{file} must hold a list of objects, bare or as {{"apps": [...]}}.')
    for number, item in enumerate(document, start=1):
        place = f"{file}, item {number}"
        record = {bare: item} if bare and isinstance(item, str | int) else item
        if not isinstance(record, dict):
            raise ManifestError(f"{place}: expected an object with {', '.join(names.columns)}.")
        header = names.of_header(place, record)
        row = Row(number, dict(zip(header, map(_as_text, record.values()), strict=True)), place)
        for name, value in row.values.items():
            if storable(value) != value:
                raise row.error(f"{name} holds a NUL character or half of a surrogate pair.")
        yield row


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value)
