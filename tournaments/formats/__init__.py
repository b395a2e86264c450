"""Who meets whom. A format is a set of pure functions from standings to pairs."""

from tournaments.formats.base import Format, Length, Pairing, Turn
from tournaments.formats.knockout import Knockout
from tournaments.formats.round_robin import RoundRobin
from tournaments.formats.swiss import Swiss
from tournaments.formats.top_k import TopK

__all__ = ["FORMATS", "Format", "Length", "Pairing", "Turn"]

FORMATS: dict[str, Format] = {
    "swiss": Swiss(),
    "round-robin": RoundRobin(),
    "knockout": Knockout(),
    "top-k": TopK(),
}
