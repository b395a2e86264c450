"""Reads fastlane's one-value files, and collects every fault rather than only the first."""

import difflib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from releases.errors import BadInput

MAX_FILE_BYTES = 256 * 1024
MAX_ENTRIES = 10_000  # In one folder. Play's changelogs grow by a file with each build.
MAX_SHOWN = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_URL = re.compile(r"https?://[^\s/]+\S*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Field:
    """What one file holds."""

    name: str  # As the store's API calls it.
    limit: int = 4000  # Characters. Ours, where the store states none.
    is_url: bool = False


class Reader:
    """Reads inside `root`. What is at fault reads as empty until `finish` raises."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        # Ordered sets, as a default file is read once for each locale.
        self._faults: dict[str, None] = {}
        self._warnings: dict[str, None] = {}

    def entries(self, folder: Path | None) -> dict[str, Path]:
        """What the folder holds, by lower-case name, without hidden files."""
        if folder is None:
            return {}
        try:
            with os.scandir(folder) as listing:
                names = sorted(entry.name for entry in islice(listing, MAX_ENTRIES + 1))
        except OSError as error:
            self.fault(folder, f"cannot be read: {error.strerror}")
            return {}
        if len(names) > MAX_ENTRIES:
            self.fault(folder, f"holds more than {MAX_ENTRIES:,} files")
            return {}
        return {name.lower(): folder / name for name in names if not name.startswith(".")}

    def locales(
        self, folder: Path, known: Collection[str], store: str, ignore: Collection[str] = ()
    ) -> Iterator[tuple[str, Path]]:
        """Each locale's folder, with the store's own spelling of the locale."""
        spellings = {locale.lower(): locale for locale in known}
        seen: set[str] = set()
        for name, path in self.entries(folder).items():
            if name in ignore or not path.is_dir():
                continue
            locale = spellings.get(name.replace("_", "-"))
            if locale is None:
                advice = _advise(name, known)
                self.fault(path, f"{path.name!r} is not a locale of {store}{advice}")
            elif locale in seen:
                self.fault(path, f"the locale {locale} has two folders")
            else:
                seen.add(locale)
                yield locale, path

    def values(self, files: Mapping[str, Path], fields: Mapping[str, Field]) -> dict[str, str]:
        """The fields that have a file with something in it. An empty file leaves a field alone."""
        found = {
            field.name: self.value(files[name], field)
            for name, field in fields.items()
            if name in files
        }
        return {name: value for name, value in found.items() if value}

    def value(self, path: Path, field: Field) -> str:
        try:
            if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
                return self.fault(path, f"is not a text file of up to {MAX_FILE_BYTES >> 10} KB")
            if not path.resolve().is_relative_to(self.root):
                return self.fault(path, 'is a link to a file outside RELEASES["ROOT"]')
            value = path.read_text(encoding="utf-8-sig").strip()
        except OSError as error:
            return self.fault(path, f"cannot be read: {error.strerror}")
        except UnicodeDecodeError:
            return self.fault(path, f"{field.name} is not UTF-8. Save the file as UTF-8")
        if _CONTROL.search(value):
            return self.fault(path, f"{field.name} has control characters. Save it as plain UTF-8")
        if len(value) > field.limit:
            return self.fault(
                path, f"{field.name} has {len(value):,} characters; the limit is {field.limit:,}"
            )
        if field.is_url and value and not _URL.fullmatch(value):
            return self.fault(path, f"{field.name} is not an address that starts with https://")
        return value

    def warn_of_strays(self, files: Mapping[str, Path], known: Collection[str]) -> None:
        """A misspelt file would otherwise leave the old text in the store without a word."""
        for name, path in files.items():
            if name.endswith(".txt") and name not in known:
                self.warn(path, f"is not sent, as no field has that name{_advise(name, known)}")

    def fault(self, path: Path, problem: str) -> str:
        """Returns the empty value that a file at fault reads as."""
        self._faults[f"{path.relative_to(self.root)}: {problem}."] = None
        return ""

    def warn(self, path: Path, problem: str) -> None:
        self._warnings[f"{path.relative_to(self.root)}: {problem}."] = None

    def finish(self) -> list[str]:
        """The warnings. Raises BadInput if anything was at fault."""
        if self._faults:
            raise BadInput("\n".join(_shortened(self._faults)))
        return _shortened(self._warnings)


def _shortened(lines: Collection[str]) -> list[str]:
    hidden = len(lines) - MAX_SHOWN
    return [*islice(lines, MAX_SHOWN), *([f"And {hidden} more."] if hidden > 0 else [])]


def _advise(name: str, known: Collection[str]) -> str:
    language = re.split("[-_]", name)[0]
    close = [other for other in known if other.split("-")[0] == language]
    close = close or difflib.get_close_matches(name, known, n=1, cutoff=0.7)
    return f" (try {' or '.join(close)})" if close else ""
