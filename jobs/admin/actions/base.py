"""An action is a form. The address names its subject, and the form asks for the rest."""

from typing import Any, ClassVar

from django import forms
from django.http import HttpRequest


class Action(forms.Form):
    """Raise `NotPossible` from anywhere, and the page shows why."""

    permission: ClassVar[str]
    verb: ClassVar[str]
    # What will happen, for the confirmation.
    consequence: ClassVar[str]
    is_drastic: ClassVar[bool] = False

    reason = forms.CharField(
        required=False, max_length=500, help_text="Kept in the activity record, with your name."
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST if request.method == "POST" else None, label_suffix="")
        self.request = request
        self.order_fields([name for name in self.fields if name != "reason"])
        self.prepare()

    def prepare(self) -> None:
        """Find the subject."""

    def subject(self) -> str:
        raise NotImplementedError

    def perform(self) -> str:
        """Act, and say what came of it."""
        raise NotImplementedError

    @property
    def who(self) -> dict[str, Any]:
        return {
            "by": self.request.user.get_username(),
            "reason": self.cleaned_data.get("reason", ""),
        }
