"""The form that makes a tournament from uploaded files."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

import tournaments
from tournaments.judges.registry import all_judges
from tournaments.models import Format, Tournament
from tournaments.reading.sources import MAX_FILE_BYTES, Source

SECTIONS = {
    "Entrants": ["uploads", "name", "series"],
    "Judge": ["judge", "criterion", "both_orders", "budget", "void_percent"],
    "Format": ["format", "rounds", "top", "seed"],
    "Prices": ["since", "until", "coverage_percent"],
    "If a file is ambiguous": ["date_order", "decimal", "layout", "name_column"],
}


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SourcesField(forms.FileField):
    widget = ManyFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Source]:
        clean_one = super().clean
        return [self._read(clean_one(each)) for each in data or [None]]

    def _read(self, upload: "UploadedFile[bytes]") -> Source:
        return Source(upload.name or "the file", upload.read(MAX_FILE_BYTES + 1))


def _judges() -> list[tuple[str, str]]:
    judges = sorted(all_judges(), key=lambda each: not each.indicator)
    return [(each.name, f"{each.name}: {each.description}".removesuffix(": ")) for each in judges]


def _day() -> forms.DateInput:
    return forms.DateInput({"type": "date"}, format="%Y-%m-%d")


class StartForm(forms.Form):
    uploads = SourcesField(
        label="Files",
        allow_empty_file=True,
        help_text="Price files, or a CSV or JSON Lines list. Put more than 100 files in a zip.",
    )
    name = forms.CharField(required=False, max_length=200)
    series = forms.CharField(
        required=False, max_length=200, help_text="Runs of one series show changes of rank."
    )

    judge = forms.ChoiceField(choices=_judges)
    criterion = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="For the llm judge: what makes one entrant the better?",
    )
    both_orders = forms.NullBooleanField(
        label="Ask in",
        required=False,
        widget=forms.Select(
            choices=[("", "The judge's usual way"), (True, "Both orders"), (False, "One order")]
        ),
    )
    budget = forms.IntegerField(
        required=False, min_value=1, help_text="The most calls that the judge may get."
    )
    void_percent = forms.FloatField(
        label="Allow void (%)",
        required=False,
        min_value=0,
        max_value=50,
        help_text="Comparisons that may fail without stopping the tournament. None by default.",
    )

    format = forms.ChoiceField(choices=Format.choices)
    rounds = forms.IntegerField(
        required=False, min_value=1, help_text="Leave it empty for the usual."
    )
    top = forms.IntegerField(required=False, min_value=1, help_text="How many top-k picks.")
    seed = forms.IntegerField(required=False, min_value=0, help_text="For the draw and coin flips.")

    since = forms.DateField(label="From", required=False, widget=_day())
    until = forms.DateField(label="To", required=False, widget=_day())
    coverage_percent = forms.FloatField(
        label="Least coverage (%)",
        required=False,
        min_value=0,
        max_value=100,
        help_text="How much of the window a market's prices must span. 80 by default.",
    )

    date_order = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Work it out"),
            ("dmy", "Day, month, year"),
            ("mdy", "Month, day, year"),
            ("ymd", "Year, month, day"),
        ],
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[("", "Work it out"), (".", "Point"), (",", "Comma")],
    )
    layout = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Work it out"),
            ("single", "One market"),
            ("wide", "A market in each column"),
        ],
    )
    name_column = forms.CharField(required=False, help_text="The column that names the entrants.")

    def sections(self) -> dict[str, list[forms.BoundField]]:
        return {title: [self[name] for name in names] for title, names in SECTIONS.items()}

    def create(self) -> Tournament | None:
        """A tournament that waits to be started. None if the form now has errors to show."""
        if not self.is_valid():
            return None
        options = {
            name: value for name, value in self.cleaned_data.items() if value not in (None, "")
        }
        for field, option in [("void_percent", "void_share"), ("coverage_percent", "min_coverage")]:
            if field in options:
                options[option] = options.pop(field) / 100
        try:
            return tournaments.start(options.pop("uploads"), hold=True, **options)
        except tournaments.InputError as error:
            self.add_error(None, str(error))
            return None
