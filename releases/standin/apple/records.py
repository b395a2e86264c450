"""What Apple knows about one app, and what reviewers and people in its console can do."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from releases.standin.wire import Ledger, Refuse, Reply

EDITABLE = {
    *("PREPARE_FOR_SUBMISSION", "READY_FOR_REVIEW"),
    *("REJECTED", "METADATA_REJECTED", "INVALID_BINARY", "DEVELOPER_REJECTED"),
}
RELEASED = {"READY_FOR_DISTRIBUTION", "REPLACED_WITH_NEW_VERSION"}
VERSION_TEXT = (
    "description",
    "keywords",
    "whatsNew",
    "promotionalText",
    "supportUrl",
    "marketingUrl",
)
APP_TEXT = ("name", "subtitle", "privacyPolicyUrl", "privacyChoicesUrl", "privacyPolicyText")


def refuse(
    status: int, code: str, detail: str, *, because: tuple[str, str] | None = None
) -> Refuse:
    def error(code: str, detail: str) -> dict[str, Any]:
        return {"status": str(status), "code": code, "title": "Refused.", "detail": detail}

    nested = {"meta": {"associatedErrors": {"/v1/": [error(*because)]}}} if because else {}
    return Refuse(Reply(status, {"errors": [error(code, detail) | nested]}))


@dataclass(eq=False)
class Record:
    app: "IosApp" = field(repr=False)
    kind: str
    parent: "Record | None" = field(repr=False)
    attributes: dict[str, Any]
    links: "dict[str, Record | None]" = field(default_factory=dict)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def __getitem__(self, name: str) -> Any:
        return self.attributes.get(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self.attributes[name] = value

    def children(self, kind: str) -> "list[Record]":
        return [one for one in self.app.all(kind) if one.parent is self]

    def link(self, name: str) -> "Record":
        other = self.links[name]
        assert other
        return other


@dataclass(eq=False, kw_only=True)
class IosApp(Ledger):
    bundle_id: str
    key_id: str
    index: dict[str, Record]  # Every app's records, by id.
    records: list[Record] = field(default_factory=list)

    def add(self, kind: str, parent: Record | None, **attributes: Any) -> Record:
        record = Record(self, kind, parent, attributes)
        self.records.append(record)
        self.index[record.id] = record
        return record

    def remove(self, record: Record) -> None:
        self.records.remove(record)
        del self.index[record.id]

    def all(self, kind: str) -> list[Record]:
        return [record for record in self.records if record.kind == kind]

    @property
    def root(self) -> Record:
        return self.records[0]

    @property
    def version(self) -> Record:
        """The newest."""
        return self.all("appStoreVersions")[-1]

    @property
    def submission(self) -> Record:
        """The one that last took the newest version."""
        items = self.all("reviewSubmissionItems")
        item = [one for one in items if one.links["appStoreVersion"] is self.version][-1]
        assert item.parent
        return item.parent

    def add_version(self, name: str, state: str = "PREPARE_FOR_SUBMISSION") -> Record:
        """Text carries over from the previous version, and so does the app's information."""
        previous = self.all("appStoreVersions")[-1:] and self.version
        version = self.add("appStoreVersions", self.root, platform="IOS", versionString=name)
        version.attributes |= {"appVersionState": state, "releaseType": "AFTER_APPROVAL"}
        version.links = {"build": None, "appStoreVersionPhasedRelease": None}
        old_info = self.all("appInfos")[-1:]
        info = self.add("appInfos", self.root, state=state)
        if not previous:
            self.add_locale("en-US", version, info, self.root["name"])
            return version
        info.links = dict(old_info[0].links)
        for text in previous.children("appStoreVersionLocalizations"):
            self.add(text.kind, version, **text.attributes | {"whatsNew": None})
        for text in old_info[0].children("appInfoLocalizations"):
            self.add(text.kind, info, **text.attributes)
        return version

    def add_locale(self, locale: str, version: Record, info: Record, name: str) -> None:
        """A locale is always added to the version and the app's information together."""
        self.add(
            "appStoreVersionLocalizations", version, locale=locale, **dict.fromkeys(VERSION_TEXT)
        )
        self.add(
            "appInfoLocalizations", info, locale=locale, **dict.fromkeys(APP_TEXT) | {"name": name}
        )

    def add_build(self, number: str) -> Record:
        build = self.add(
            "builds", self.root, version=number, processingState="VALID", expired=False
        )
        build.attributes |= {
            "buildAudienceType": "APP_STORE_ELIGIBLE",
            "usesNonExemptEncryption": None,
        }
        return build

    def add_draft(self) -> Record:
        draft = self.add("reviewSubmissions", self.root, platform="IOS", state="READY_FOR_REVIEW")
        draft.links["appStoreVersionForReview"] = None
        return draft

    def add_item(self, draft: Record, version: Record | None) -> Record:
        item = self.add("reviewSubmissionItems", draft, state="READY_FOR_REVIEW")
        item.links["appStoreVersion"] = version
        if version:
            draft.links["appStoreVersionForReview"] = version
            version["appVersionState"] = "READY_FOR_REVIEW"
        return item

    def move(self, version: str, submission: str, item: str = "READY_FOR_REVIEW") -> None:
        """Set the states of the newest version, its submission and that submission's items."""
        self.version["appVersionState"], self.submission["state"] = version, submission
        for one in self.submission.children("reviewSubmissionItems"):
            one["state"] = item
        info_states = {"METADATA_REJECTED": "REJECTED", "INVALID_BINARY": "REJECTED"}
        info_states["PENDING_DEVELOPER_RELEASE"] = "PENDING_RELEASE"
        self.all("appInfos")[-1]["state"] = info_states.get(version, version)

    def submit_by_hand(self, build_number: str | None = None) -> None:
        """A person submits the newest version, perhaps with a build of their own."""
        if build_number:
            self.version.links["build"] = self.add_build(build_number)
        held = self.all("reviewSubmissionItems")
        if not held or self.version["appVersionState"] in (
            "DEVELOPER_REJECTED",
            "PREPARE_FOR_SUBMISSION",
        ):
            self.add_item(self.add_draft(), self.version)
        self.move("WAITING_FOR_REVIEW", "WAITING_FOR_REVIEW")

    def withdraw(self) -> None:
        self.move("DEVELOPER_REJECTED", "COMPLETE", "REMOVED")

    def reject(self, state: str = "REJECTED") -> None:
        self.move(state, "UNRESOLVED_ISSUES", "REJECTED")

    def approve(self) -> None:
        self.move("PENDING_DEVELOPER_RELEASE", "COMPLETE", "APPROVED")
        if self.version["releaseType"] != "MANUAL":
            self.publish()

    def publish(self) -> None:
        for version, info in zip(self.all("appStoreVersions"), self.all("appInfos"), strict=True):
            version["appVersionState"] = "REPLACED_WITH_NEW_VERSION"
            info["state"] = "REPLACED_WITH_NEW_INFO"
        self.move("READY_FOR_DISTRIBUTION", "COMPLETE", "APPROVED")
        if phasing := self.version.links["appStoreVersionPhasedRelease"]:
            phasing.attributes |= {"phasedReleaseState": "ACTIVE", "currentDayNumber": 1}

    def next_day(self) -> None:
        for phasing in self.all("appStoreVersionPhasedReleases"):
            if phasing["phasedReleaseState"] == "ACTIVE" and phasing["currentDayNumber"] < 7:
                phasing["currentDayNumber"] += 1
            elif phasing["phasedReleaseState"] == "ACTIVE":
                phasing["phasedReleaseState"] = "COMPLETE"
