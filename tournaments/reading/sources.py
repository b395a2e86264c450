"""Finds the files in paths, folders and archives, within limits of size."""

import gzip
import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

import charset_normalizer

from tournaments.errors import InputError

MAX_FILE_BYTES = 512 << 20
MAX_TOTAL_BYTES = 4 << 30
MAX_FILES = 100_000
MAX_EXPANSION = 200  # Price files shrink about fivefold when packed.
MAX_NESTING = 2

DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".zip", ".gz"}
SPREADSHEET_SUFFIXES = {".xls", ".xlsx", ".xlsm", ".ods", ".numbers"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PAPERWORK = re.compile(r"(licen[cs]e|readme|notice)\b.*\.txt|.*\.(md|checksum)", re.IGNORECASE)
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # Others unpack all at once.
_BROKEN_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True, slots=True)
class Source:
    """One file's contents. `name` is what messages call it."""

    name: str
    data: bytes = field(repr=False)
    symbol: str | None = None  # Given outright for a table in memory.

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    def text(self) -> str:
        """The contents, with every line ending in a line feed."""
        # With no sample to judge, the first encoding that fits wins. Judged by how it looks, the
        # UTF-8 of a short "€10" loses to Windows-1252.
        match = charset_normalizer.from_bytes(
            self.data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS
        ).best()
        if match is None or "\0" in (text := str(match)):
            raise InputError(f"{self.name} is not a text file. Save it as CSV in UTF-8.")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {problem}")


class Finder:
    """Yields one source at a time, so that a large folder is never in memory at once."""

    def __init__(self) -> None:
        self.skipped: list[str] = []
        self._files = self._bytes = 0

    def find(self, where: Path | Source) -> Iterator[Source]:
        if isinstance(where, Source):
            yield from self._unpack(where)
        elif where.is_dir():
            for path in sorted(where.rglob("*")):
                if path.is_file() and self._holds_data(str(path.relative_to(where))):
                    yield from self.find(path)
        elif _PAPERWORK.fullmatch(where.name) and where.exists():
            self.skipped.append(where.name)
        else:
            yield from self._unpack(Source(str(where), _read_path(where)))

    def _holds_data(self, name: str) -> bool:
        path = PurePosixPath(name)
        if any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts):
            return False
        wanted = path.suffix.lower() in DATA_SUFFIXES | SPREADSHEET_SUFFIXES
        if wanted and not _PAPERWORK.fullmatch(path.name):
            return True
        self.skipped.append(name)
        return False

    def _unpack(self, source: Source, depth: int = 0) -> Iterator[Source]:
        self._count(source)
        suffix = source.path.suffix.lower()
        if source.symbol is None and suffix in SPREADSHEET_SUFFIXES:
            raise InputError(f"{source.name} is a spreadsheet. Save the sheet as CSV.")
        if source.symbol is not None or suffix not in (".zip", ".gz"):
            yield source
        elif depth == MAX_NESTING:
            raise InputError(f"{source.name} lies too deep inside other archives. Unpack them.")
        else:
            for member in self._members(source):
                yield from self._unpack(member, depth + 1)

    def _members(self, archive: Source) -> Iterator[Source]:
        room = max(MAX_EXPANSION * len(archive.data), 1 << 20)
        try:
            for name, file in self._open_members(archive):
                with file:
                    data = file.read(min(room, MAX_FILE_BYTES) + 1)
                if (room := room - len(data)) < 0:
                    raise InputError(
                        f"{archive.name} unpacks to over {MAX_EXPANSION} times its size. "
                        "If that is right, unpack it yourself."
                    )
                yield Source(name, data)
        except InputError:
            raise
        except _BROKEN_ARCHIVE as error:
            raise InputError(f"{archive.name} cannot be unpacked: {error}.") from None

    def _open_members(self, archive: Source) -> Iterator[tuple[str, IO[bytes] | gzip.GzipFile]]:
        packed = io.BytesIO(archive.data)
        if archive.path.suffix.lower() == ".gz":
            yield archive.name[:-3], gzip.GzipFile(fileobj=packed)
            return
        with zipfile.ZipFile(packed) as folder:
            for name in sorted(folder.namelist()):
                if name.endswith("/") or not self._holds_data(name):
                    continue
                if folder.getinfo(name).compress_type not in _BOUNDED_METHODS:
                    raise InputError(f"{archive.name} is packed in a rare way. Unpack it yourself.")
                yield f"{archive.name}/{name}", folder.open(name)

    def _count(self, source: Source) -> None:
        self._files += 1
        self._bytes += len(source.data)
        if len(source.data) > MAX_FILE_BYTES:
            raise InputError(f"{source.name} is larger than {MAX_FILE_BYTES >> 20} MB. Split it.")
        if self._files > MAX_FILES or self._bytes > MAX_TOTAL_BYTES:
            raise InputError(
                f"A tournament reads at most {MAX_FILES:,} files and {MAX_TOTAL_BYTES >> 30} GB; "
                f"{source.name} is past that."
            )


def _read_path(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MB. Split it.")
        with path.open("rb") as file:
            return file.read(size or MAX_FILE_BYTES + 1)  # A pipe has no size.
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
