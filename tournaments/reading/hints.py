"""What a person can tell the readers when a file leaves it open."""

from dataclasses import dataclass

from tournaments.errors import InputError

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = (".", ",")
LAYOUTS = ("single", "wide")


@dataclass(frozen=True, slots=True)
class Hints:
    date_order: str | None = None
    decimal: str | None = None
    name_column: str | None = None
    layout: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"The date order must be one of {', '.join(DATE_ORDERS)}.")
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError("The decimal mark must be '.' or ','.")
        if self.layout not in (None, *LAYOUTS):
            raise InputError(f"The layout must be {' or '.join(LAYOUTS)}.")
