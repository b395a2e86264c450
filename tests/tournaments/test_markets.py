import math
import statistics
from datetime import date, timedelta

import pytest

import tournaments
from tournaments.judges.registry import find_judge


def daily(*prices, start=0):
    return {date(2024, 1, 1) + timedelta(start + day): price for day, price in enumerate(prices)}


def figures(markets, **options):
    plan = tournaments.plan(markets, **{"judge": "return"} | options)
    return {each.name: each.set_aside or each.data for each in plan.entrants + plan.set_aside}


STEADY = daily(*range(100, 120))


def test_the_indicators_follow_their_definitions():
    changes = [0.2, -0.25, 0.2, 0.25]
    spread = statistics.stdev(changes)

    data = figures({"A": daily(100, 120, 90, 108, 135), "B": daily(1, 2, 3, 4, 5)})["A"]

    assert (data["return"], data["momentum"], data["drawdown"]) == (0.35, 0.08, 0.25)
    assert data["sharpe"] == pytest.approx(statistics.mean(changes) / spread * math.sqrt(365.25))
    assert data["volatility"] == pytest.approx(spread * math.sqrt(365.25))


@pytest.mark.parametrize(
    ("judge", "winner"),
    [("return", "left"), ("momentum", "right"), ("sharpe", "right"), ("drawdown", "right")],
)
def test_each_judge_prefers_its_own_kind_of_market(judge, winner):
    data = figures({"wild": daily(100, 150, 60, 200), "calm": daily(100, 101, 103, 104)})
    wild, calm = (tournaments.Contestant(name, data[name]) for name in ("wild", "calm"))

    assert find_judge(judge).decide(wild, calm, "").winner == winner
    assert find_judge(judge).decide(wild, wild, "").winner == "tie"


def test_the_window_includes_the_whole_of_both_days():
    hours = {f"2024-01-0{day} {hour}:00": day * 100 + hour for day in (1, 2, 3) for hour in (0, 23)}

    data = figures({"A": hours, "B": hours}, since="2024-01-02", until="2024-01-02")["A"]

    assert (data["first_price"], data["last_price"]) == (200, 223)


def test_a_longer_history_is_no_advantage():
    data = figures({"A": STEADY, "B": STEADY, "old": daily(*range(1, 120), start=-99)})

    assert data["old"]["return"] == data["A"]["return"] == 0.19


@pytest.mark.parametrize(
    ("prices", "judge", "reason"),
    [
        (daily(1, 2, start=50), "return", "It has no prices from 2024-01-01 to 2024-01-20."),
        (daily(None, None), "return", "It has no prices"),
        (daily(1), "return", "It has only one price"),
        (daily(1, 2, 3, 4, start=16), "return", "which is 16% of the window; 80% is needed"),
        (daily(1, *[None] * 18, 2), "drawdown", "A gap in its prices takes up 100% of the window"),
        (daily(*range(-1, 19)), "return", "It has a price of -1"),
        (daily(*[5] * 20), "sharpe", "too few, or too flat, to give a figure for sharpe"),
    ],
)
def test_a_market_that_cannot_be_compared_is_set_aside_with_the_reason(prices, judge, reason):
    assert reason in figures({"A": STEADY, "B": STEADY, "C": prices}, judge=judge)["C"]


def test_shares_are_not_set_aside_for_closing_at_the_weekend():
    week = daily(*range(1, 8))

    assert figures({"BTC": week, "ETH": week, "share": daily(1, 2, 3, 4, 5)})["share"]["bars"] == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "2030-01-01"}, "No prices fall in the window.* 2024-01-01 to 2024-01-20"),
        ({"since": "2024-01-09", "until": "2024-01-02"}, "after its end"),
        ({"since": "01/02/2024"}, "'01/02/2024' is not a clear date"),
        ({"until": "2024"}, "'2024' is not a clear date"),
        ({"judge": "retrun"}, "No judge is called 'retrun'. Choose from .*return"),
        ({"judge": "llm"}, "needs a criterion"),
        ({"judge": "llm", "criterion": "Best"}, "no endpoint. Set LLM_URL"),
        ({"criterion": "Best"}, "takes no criterion"),
        ({"format": "league"}, "must be one of swiss"),
        ({"rounds": 0}, "from 1 to 200"),
        ({"format": "knockout", "rounds": 3}, "takes 1 round"),
        ({"format": "knockout", "void_share": 0.1}, "cannot allow void"),
        ({"format": "top-k", "top": 2}, "from 1 to 1"),
        ({"budget": 0}, "at least one comparison"),
        ({"seed": -1}, "The seed must be"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(options, message):
    with pytest.raises(tournaments.InputError, match=message):
        figures({"A": STEADY, "B": STEADY}, **options)


def test_too_small_a_field_is_refused_with_the_reasons():
    with pytest.raises(tournaments.InputError, match=r"needs two entrants.*\nB: It has only one"):
        figures({"A": STEADY, "B": daily(1)})
