from releases.models.app import App, Rehearsal
from releases.models.release import Event, Release, Submission

__all__ = ["App", "Event", "Rehearsal", "Release", "Submission"]
