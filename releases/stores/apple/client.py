"""App Store Connect's JSON:API: tokens, paging and resources."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from releases.errors import BadInput, NeedsPerson
from releases.stores.apple.errors import Missing, TokenRefused, judge
from releases.stores.endpoint import Endpoint

if TYPE_CHECKING:
    from httpx import Response

# Apple refuses a token that starts after its own now or ends over 20 minutes later, so both ends
# leave room for a clock that is off.
BACKDATE, LIFETIME, RENEW_AFTER = 60, 600, 420
TOKEN_TRIES = 3  # Apple now and then refuses a valid token.
Params = dict[str, str]


@dataclass(frozen=True, slots=True)
class Resource:
    """One object of a reply. `resource["name"]` is an attribute, or None."""

    data: dict[str, Any]
    included: dict[tuple[str, str], dict[str, Any]]

    @classmethod
    def named(cls, kind: str, id_: str) -> "Resource":
        return cls({"type": kind, "id": id_}, {})

    @property
    def id(self) -> str:
        return str(self.data["id"])

    @property
    def path(self) -> str:
        return f"{self.data['type']}/{self.id}"

    @property
    def link(self) -> dict[str, str]:
        return {"type": self.data["type"], "id": self.id}

    def __getitem__(self, attribute: str) -> Any:
        return self.data.get("attributes", {}).get(attribute)

    def related(self, name: str) -> "Resource | None":
        """A to-one relationship that was asked for with `include`."""
        link = self.data.get("relationships", {}).get(name, {}).get("data")
        if not link:
            return None
        return Resource(self.included.get((link["type"], link["id"]), link), self.included)


class AppleClient:
    """One API key. Raises ValueError if the text is not such a key."""

    def __init__(self, endpoint: Endpoint, issuer_id: str, key_id: str, key: str) -> None:
        self.endpoint = endpoint
        self.app_ids: dict[str, str] = {}
        self._issuer_id, self._key_id, self._key = issuer_id, key_id, _load_key(key)
        self._token, self._minted_at = "", 0.0
        self._http = endpoint.client(key=f"app-store-connect:{key_id}", judge=judge)

    def get(self, path: str, params: Params | None = None) -> Resource:
        return _resources(self._call("GET", f"/v1/{path}", params=params).json())[0]

    def get_optional(self, path: str) -> Resource | None:
        try:
            return next(iter(_resources(self._call("GET", f"/v1/{path}").json())), None)
        except Missing:
            return None

    def all(self, path: str, params: Params | None = None) -> list[Resource]:
        page = self._call("GET", f"/v1/{path}", params={**(params or {}), "limit": "200"}).json()
        found = _resources(page)
        while following := page.get("links", {}).get("next"):
            self.endpoint.require_own(following)
            page = self._call("GET", following).json()
            found += _resources(page)
        return found

    def create(self, kind: str, attributes: dict[str, Any], **related: Resource) -> Resource:
        body = _document({"type": kind}, attributes, related)
        return _resources(self._call("POST", f"/v1/{kind}", json=body).json())[0]

    def update(self, resource: Resource, attributes: dict[str, Any], **related: Resource) -> None:
        body = _document(resource.link, attributes, related)
        self._call("PATCH", f"/v1/{resource.path}", json=body)

    def relate(self, resource: Resource, name: str, other: Resource) -> None:
        self._call("PATCH", f"/v1/{resource.path}/relationships/{name}", json={"data": other.link})

    def delete(self, resource: Resource) -> None:
        self._call("DELETE", f"/v1/{resource.path}")

    def _call(self, method: str, url: str, **options: Any) -> "Response":
        for _ in range(TOKEN_TRIES):
            if time.time() - self._minted_at > RENEW_AFTER:
                self._token, self._minted_at = self._mint(), time.time()
            try:
                headers = {"Authorization": f"Bearer {self._token}"}
                return self._http.request(method, url, headers=headers, **options)
            except TokenRefused:
                self._minted_at = 0
        raise BadInput(
            f"App Store Connect refuses the credentials of key {self._key_id}. Check asc_key_id, "
            "asc_issuer_id and asc_key, that the key is not revoked, and this machine's clock."
        )

    def _mint(self) -> str:
        now = int(time.time())
        identity = {"iss": self._issuer_id} if self._issuer_id else {"sub": "user"}
        claims = {"iat": now - BACKDATE, "exp": now + LIFETIME, "aud": "appstoreconnect-v1"}
        return jwt.encode(claims | identity, self._key, "ES256", headers={"kid": self._key_id})


@dataclass(frozen=True, slots=True)
class AppleApp:
    """One app, as one key sees it."""

    api: AppleClient
    bundle_id: str

    @property
    def record(self) -> Resource:
        if self.bundle_id not in self.api.app_ids:
            # The filter may also match longer ids, and brands' ids often share a beginning.
            apps = self.api.all("apps", {"filter[bundleId]": self.bundle_id})
            found = next((app for app in apps if app["bundleId"] == self.bundle_id), None)
            if found is None:
                raise NeedsPerson(
                    f"This key sees no app {self.bundle_id} in App Store Connect. Check bundle_id "
                    "and the key's team, or create the app there; the API cannot."
                )
            self.api.app_ids[self.bundle_id] = found.id
        return Resource.named("apps", self.api.app_ids[self.bundle_id])

    def all(self, children: str, params: Params | None = None) -> list[Resource]:
        return self.api.all(f"{self.record.path}/{children}", params)


def _load_key(text: str) -> ec.EllipticCurvePrivateKey:
    try:
        # Environment files often hold a key on one line.
        key = load_pem_private_key(text.replace("\\n", "\n").encode(), password=None)
    except (TypeError, UnsupportedAlgorithm) as error:
        raise ValueError from error
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise ValueError
    return key


def _resources(document: dict[str, Any]) -> list[Resource]:
    included = {(item["type"], item["id"]): item for item in document.get("included") or []}
    data = document.get("data") or []
    return [Resource(item, included) for item in (data if isinstance(data, list) else [data])]


def _document(
    link: dict[str, str], attributes: dict[str, Any], related: dict[str, Resource]
) -> dict[str, Any]:
    relationships = {name: {"data": other.link} for name, other in related.items()}
    parts = {"attributes": attributes, "relationships": relationships}
    return {"data": link | {name: part for name, part in parts.items() if part}}
