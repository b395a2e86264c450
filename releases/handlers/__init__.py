"""The jobs of a release. `flow` shows how they fit together."""

from releases.handlers import app_store, building, flow, following, google_play, reconciling

__all__ = ["app_store", "building", "flow", "following", "google_play", "reconciling"]
