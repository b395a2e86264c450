"""Reads fastlane's one-value files, and collects every fault rather than only the first."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from releases.errors import BadInput

MAX_FILE_BYTES = 256 * 1024
MAX_FAULTS_SHOWN = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_URL = re.compile(r"https?://[^\s/]+\S*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Field:
    name: str  # As the store's API calls it.
    limit: int | None = None
    is_url: bool = False


class Reader:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.faults: list[str] = []
        self.warnings: list[str] = []

    def entries(self, folder: Path | None) -> dict[str, Path]:
        """What the folder holds, by lower-case name, without hidden files."""
        try:
            paths = sorted(folder.iterdir()) if folder else []
        except OSError as error:
            self.fault(Path(error.filename), f"cannot be read: {error.strerror}")
            return {}
        return {path.name.lower(): path for path in paths if not path.name.startswith(".")}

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
        if field.limit and len(value) > field.limit:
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
        self._add(self.faults, path, problem)
        return ""

    def warn(self, path: Path, problem: str) -> None:
        self._add(self.warnings, path, problem)

    def raise_faults(self) -> None:
        if self.faults:
            hidden = len(self.faults) - MAX_FAULTS_SHOWN
            more = [f"And {hidden} more."] if hidden > 0 else []
            raise BadInput("\n".join(self.faults[:MAX_FAULTS_SHOWN] + more))

    def _add(self, lines: list[str], path: Path, problem: str) -> None:
        line = f"{path.relative_to(self.root)}: {problem}."
        if line not in lines:  # A default file is read once for each locale.
            lines.append(line)


def _advise(name: str, known: Collection[str]) -> str:
    language = re.split("[-_]", name)[0]
    close = [other for other in known if other.split("-")[0] == language]
    close = close or difflib.get_close_matches(name, known, n=1, cutoff=0.7)
    return f" (try {' or '.join(close)})" if close else ""
