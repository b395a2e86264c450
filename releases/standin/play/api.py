"""Google Play's front door: tokens and routes."""

import re
import secrets
import threading
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from releases.standin.play.records import DELETED, AndroidApp, Content, Edit, refuse
from releases.standin.play.uploads import Uploads
from releases.standin.wire import Reply, Request

SCOPE = "https://www.googleapis.com/auth/androidpublisher"
ROUTE = re.compile(r"(/upload)?/androidpublisher/v3/applications/([^/]+)/(.+)")


class GooglePlay:
    def __init__(self, folder: Path, lock: threading.RLock) -> None:
        self.apps: dict[str, AndroidApp] = {}
        self.tokens: dict[str, str] = {}  # The account of each token.
        self._lock = lock
        self._accounts: dict[str, RSAPublicKey] = {}
        self._uploads = Uploads(folder, lock)

    def add_account(self, email: str, public: RSAPublicKey) -> None:
        self._accounts[email] = public

    def add_app(
        self, package: str, name: str, account: str, faults: Collection[str] = ()
    ) -> AndroidApp:
        listing = {"language": "en-US", "title": name, "fullDescription": f"The {name} app."}
        content = Content(listings={"en-US": listing})
        self.apps[package] = AndroidApp(account=account, content=content, faults=set(faults))
        return self.apps[package]

    def answer(self, request: Request) -> Reply:
        if request.path == "/token":
            return self._grant_token(dict(parse_qsl(request.body.decode())))
        if not (route := ROUTE.fullmatch(request.path)):
            raise refuse(404, "There is no such method.")
        is_upload, package, rest = route.groups()
        app = self._authorize(request, package)
        try:
            if is_upload and request.method == "PUT":
                return self._uploads.receive(request, app, package)
            with self._lock:
                return self._route(request, app, rest.replace(":commit", "/commit").split("/"))
        except (KeyError, TypeError, ValueError) as error:
            raise refuse(400, f"Not understood: {error!r}") from None

    def _grant_token(self, form: dict[str, str]) -> Reply:
        try:
            account = jwt.decode(form["assertion"], options={"verify_signature": False})["iss"]
            audience = "https://oauth2.googleapis.com/token"
            claims = jwt.decode(
                form["assertion"], self._accounts[account], ["RS256"], audience=audience
            )
        except (KeyError, jwt.InvalidTokenError):
            return Reply(400, {"error": "invalid_grant", "error_description": "Invalid JWT."})
        if claims.get("scope") != SCOPE or not form.get("grant_type", "").endswith(":jwt-bearer"):
            return Reply(400, {"error": "invalid_scope", "error_description": "Invalid scope."})
        token = secrets.token_urlsafe()
        self.tokens[token] = account
        return Reply(200, {"access_token": token, "expires_in": 3599, "token_type": "Bearer"})

    def _authorize(self, request: Request, package: str) -> AndroidApp:
        if request.token not in self.tokens:
            raise refuse(401, "Request had invalid authentication credentials.")
        if package not in self.apps:
            raise refuse(404, f"Package not found: {package}.")
        app = self.apps[package]
        if app.account != self.tokens[request.token]:
            raise refuse(403, "The caller does not have permission")
        if app.strikes("rate_limited"):
            limited = refuse(429, "Too many requests.")
            limited.reply.headers["Retry-After"] = "1"
            raise limited
        return app

    def _route(self, request: Request, app: AndroidApp, path: list[str]) -> Reply:
        match request.method, path:
            case "GET", ["tracks", track, "releases"]:
                releases = app.list_releases(track)
                return Reply(200, {"releases": releases}) if releases else Reply(204)
            case "POST", ["edits"]:
                return Reply(200, _describe(app.open_edit()))
            case _, ["edits", id_, *rest]:
                return self._route_edit(request, app, app.edit(id_), rest)
        raise refuse(404, "There is no such method.")

    def _route_edit(self, request: Request, app: AndroidApp, edit: Edit, path: list[str]) -> Reply:
        content = edit.content
        match request.method, path:
            case "DELETE", []:
                edit.ended = DELETED
                return Reply(204)
            case "POST", ["commit"]:
                app.commit(edit, request.query)
                return Reply(200, _describe(edit))
            case "GET", ["bundles"]:
                bundles = [
                    {"versionCode": code, "sha256": sha} for code, sha in content.bundles.items()
                ]
                return Reply(200, {"bundles": bundles} if bundles else {})
            case "POST", ["bundles"]:
                return self._uploads.begin(request, edit)
            case "GET", ["listings"]:
                return Reply(200, {"listings": list(content.listings.values())})
            case "PUT", ["listings", language]:
                app.put_listing(edit, request.json | {"language": language})
                return Reply(200, content.listings[language])
            case "PUT", ["tracks", track]:
                app.put_track(edit, track, request.json["releases"])
                return Reply(200, {"track": track, "releases": content.tracks[track]})
            case "GET", ["tracks", track] if track in content.tracks:
                return Reply(200, {"track": track, "releases": content.tracks[track]})
        raise refuse(404, "Not found.")


def _describe(edit: Edit) -> dict[str, Any]:
    return {"id": edit.id, "expiryTimeSeconds": str(int(time.time()) + 7200)}
