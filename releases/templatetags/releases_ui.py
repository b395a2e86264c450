from typing import Literal

from django import template
from django.utils.safestring import SafeString

from jobs import ui
from releases.states import State

register = template.Library()

Tone = Literal["good", "bad", "warn", "busy", "idle", "off"]
TONES: dict[State, Tone] = {
    State.FAILED: "bad",
    State.NEEDS_PERSON: "warn",
    State.REJECTED: "bad",
    State.WITHDRAWN: "warn",
    State.CANCELLING: "warn",
    State.BUILDING: "busy",
    State.SUBMITTING: "busy",
    State.IN_REVIEW: "idle",
    State.APPROVED: "good",
    State.PAUSED: "warn",
    State.ROLLING_OUT: "good",
    State.LIVE: "good",
    State.SUPERSEDED: "off",
    State.CANCELLED: "off",
}


@register.filter
def tone(state: str) -> Tone:
    return TONES[State(state)]


@register.filter
def state_badge(state: str) -> SafeString:
    return ui.badge(State(state).label, tone(state))
