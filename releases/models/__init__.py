from releases.models.app import App, Rehearsal
from releases.models.release import Event, Fleet, Release, Submission

__all__ = ["App", "Event", "Fleet", "Rehearsal", "Release", "Submission"]
