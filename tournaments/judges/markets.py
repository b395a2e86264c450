"""Judges that compare one indicator of two markets, and need no network."""

from tournaments.judges.registry import Judge, register
from tournaments.judges.verdicts import Contestant, Side, Verdict

STYLES = {"return": "+.2%", "sharpe": ".2f", "momentum": "+.2%", "drawdown": ".2%"}


def _register(indicator: str, description: str, *, lower_wins: bool = False) -> None:
    style = STYLES[indicator]

    def compare(left: Contestant, right: Contestant) -> Verdict:
        one, other = left[indicator], right[indicator]
        winner: Side = "tie" if one == other else "left" if (one < other) == lower_wins else "right"
        return Verdict(winner, f"{indicator.capitalize()} {one:{style}} against {other:{style}}.")

    compare.__doc__ = description
    register(Judge(indicator, compare, instant=True, indicator=indicator))


_register("return", "The higher total return over the window wins.")
_register("sharpe", "The higher annualised Sharpe ratio wins, with no risk-free rate.")
_register("momentum", "The higher return over the window without its last twelfth wins.")
_register("drawdown", "The smaller fall from a peak wins.", lower_wins=True)
