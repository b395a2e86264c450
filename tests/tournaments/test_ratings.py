import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tournaments.simulation import accuracy, play
from tournaments.errors import InputError
from tournaments.ratings import bradley_terry
from tournaments.ratings.results import Results
from tournaments.reading.recorded import Columns
from tournaments.reports.recorded import rank


def by_name(document, field="strength"):
    return {row["entrant"]: row[field] for row in document["standings"]}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_1987_baseball_season_matches_the_published_fit(shared_data):
    folder = shared_data / "tournaments/bradley-terry"
    published = [row for row in rows_of(folder / "baseball-1987-expected.csv") if row["ability"]]

    ranked = rank([folder / "baseball-1987.csv"], Columns(), prior=False, baseline="Baltimore")

    assert ranked["comparisons"] == 273
    for ours, theirs in [("strength", "ability"), ("standard_error", "se")]:
        rounded = {name: round(value, 4) for name, value in by_name(ranked, ours).items()}
        assert rounded == {row["term"]: float(row[theirs]) for row in published}


def test_llmfao_matches_the_published_scores(shared_data):
    folder = shared_data / "tournaments/llmfao"
    published = {
        row["item"]: float(row["score"])
        for row in rows_of(folder / "evalica-golden-scores.csv")
        if row["algorithm"] == "bradley_terry"
    }

    ranked = rank([folder / "crowd-comparisons.csv"], Columns(), prior=False)

    total = sum(map(math.exp, by_name(ranked).values()))
    scores = {name: math.exp(strength) / total for name, strength in by_name(ranked).items()}
    assert ranked["comparisons"] == 8931
    assert scores == pytest.approx(published, abs=1e-9)


def test_an_unbeaten_and_a_winless_entrant_have_finite_ratings(rate):
    ranked = rate("A,B,left", "B,C,left", "A,C,left")

    assert by_name(ranked) == pytest.approx({"A": 1.2254, "B": 0, "C": -1.2254}, abs=5e-5)
    assert list(by_name(ranked)) == ["A", "B", "C"]
    assert all(-9 < row["low"] < row["strength"] < row["high"] < 9 for row in ranked["standings"])


def test_without_the_prior_an_unbeaten_entrant_is_named(rate):
    with pytest.raises(InputError, match="infinite, because A never lost"):
        rate("A,B,left", "B,C,left", "C,B,left", prior=False)


@pytest.mark.parametrize(("prior", "strength"), [(True, 0.2926), (False, math.log(2) / 2)])
def test_unconnected_groups_do_not_affect_each_other_and_are_reported(rate, prior, strength):
    ranked = rate("A,B,A", "A,B,A", "A,B,B", "C,D,C", "C,D,D", prior=prior)

    expected = {"A": strength, "B": -strength, "C": 0, "D": 0}
    assert by_name(ranked) == pytest.approx(expected, abs=5e-5)
    assert by_name(ranked, "group") == {"A": 1, "B": 1, "C": 2, "D": 2}
    assert "2 groups" in ranked["notes"][0]
    assert "cannot be compared" in ranked["notes"][0]


def test_a_draw_is_one_comparison_and_half_a_win_each(rate):
    ranked = rate("A,B,left", "A,B,tie", prior=False)

    assert ranked["comparisons"] == 2
    assert by_name(ranked, "points") == {"A": 1.5, "B": 0.5}
    assert by_name(ranked)["A"] - by_name(ranked)["B"] == pytest.approx(math.log(3))


meetings = st.lists(
    st.tuples(st.integers(0, 7), st.integers(1, 7), st.sampled_from([0, 0.5, 1, 300])).map(
        lambda row: (row[0], (row[0] + row[1]) % 8, row[2], max(1 - row[2], 0))
    ),
    max_size=30,
)


@given(meetings)
def test_the_fit_is_the_posterior_mode_in_whatever_order_results_came(rows):
    strength = bradley_terry.fit(Results.of(8, rows)).strength

    slope = -strength / 4
    for left, right, won, lost in rows:
        surprise = won - (won + lost) / (1 + math.exp(strength[right] - strength[left]))
        slope[[left, right]] += surprise, -surprise
    assert np.abs(slope).max() < 1e-8
    assert bradley_terry.fit(Results.of(8, rows[::-1])).strength == pytest.approx(
        strength, abs=1e-9
    )


@pytest.mark.parametrize("baseline", [None, 7])
def test_the_errors_of_a_large_field_are_close_to_the_exact_ones(monkeypatch, baseline):
    standings, _ = play("swiss", 300, lambda a, b: float(a < b), rounds=14)
    exact = np.sqrt(standings.fit.variance(baseline))

    monkeypatch.setattr(bradley_terry, "EXACT_UP_TO", 100)

    assert np.sqrt(standings.fit.variance(baseline)) == pytest.approx(exact, rel=0.05, abs=1e-6)


def test_swiss_recovers_the_order_with_honest_intervals():
    comparisons, tau, _, coverage = accuracy("swiss", rounds=14)

    assert comparisons == 896
    assert tau >= 0.73
    assert 0.90 <= coverage <= 0.98


def test_top_k_finds_the_top_ten_with_honest_intervals():
    comparisons, _, recall, coverage = accuracy("top-k", rounds=14)

    assert comparisons == 896
    assert recall >= 0.78
    assert 0.90 <= coverage <= 0.98


def test_entrants_named_like_the_columns_are_not_taken_for_a_header(rate):
    header = "player1,player2,winner"

    assert rate("player1,player2,left", header, "x,y,x", header=header)["comparisons"] == 2


def test_a_count_column_says_how_often_each_result_came(rate):
    counted = rate("A,B,A,3", "A,B,B,1", "A,B,tie,2", header="left,right,winner,count")

    assert counted == rate(*["A,B,A"] * 3, "A,B,B", *["A,B,tie"] * 2)
