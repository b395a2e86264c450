"""Artifacts travel between machines through Django's storage API, a piece at a time."""

import hashlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypedDict

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage, storages

from releases.errors import BadInput
from releases.models import App, Submission
from releases.states import Platform

PIECE = 1024 * 1024


class Stored(TypedDict):
    """The fields of a Submission that describe its artifact."""

    artifact: str
    artifact_sha256: str
    artifact_size: int


def storage_of(app: App) -> Storage:
    """Never the default storage, which projects often serve to the public."""
    if "releases" in settings.STORAGES and not app.rehearsal_id:
        return storages["releases"]
    return FileSystemStorage(
        app.root / ".release-artifacts",
        file_permissions_mode=0o600,
        directory_permissions_mode=0o700,
    )


def save(app: App, platform: Platform, path: Path) -> Stored:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        # A name of its own: some storages overwrite, and each submission deletes its file.
        name = storage_of(app).save(f"{app.slug}/{uuid.uuid4().hex}{platform.suffix}", File(file))
    return Stored(artifact=name, artifact_sha256=sha256, artifact_size=path.stat().st_size)


@dataclass(slots=True)
class Artifact:
    """A submission's stored file, opened only if some of it has to be sent."""

    storage: Storage
    name: str
    sha256: str
    size: int
    _file: IO[bytes] | None = None

    @classmethod
    def of(cls, submission: Submission) -> "Artifact":
        storage = storage_of(submission.app)
        return cls(
            storage, submission.artifact, submission.artifact_sha256, submission.artifact_size
        )

    def stream(self, offset: int, length: int) -> Iterator[bytes]:
        """That range of the file. A missing file is reported now, before a request has begun."""
        if self._file is None:
            if not self.name or not self.storage.exists(self.name):
                raise BadInput(
                    f"The artifact {self.name} is not in this worker's storage. Builders and "
                    'uploaders on different machines need a shared STORAGES["releases"].'
                )
            self._file = self.storage.open(self.name, "rb")
        self._file.seek(offset)
        return self._pieces(self._file, length)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _pieces(self, file: IO[bytes], length: int) -> Iterator[bytes]:
        while length > 0:
            piece = file.read(min(PIECE, length))
            if not piece:
                raise BadInput(f"The artifact {self.name} was cut short. Resubmit a new build.")
            length -= len(piece)
            yield piece
