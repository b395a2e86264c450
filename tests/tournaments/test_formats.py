import itertools
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tournaments.simulation import play, table_of
from tournaments.errors import InputError
from tournaments.formats import FORMATS, Length, Turn
from tournaments.formats.knockout import first_round
from tournaments.formats.swiss import pair_by_points
from tournaments.ratings.results import Results
from tournaments.ratings.standings import Standings


def better_seed(one, other):
    return float(one < other)


def chance(seed):
    draw = random.Random(seed)
    return lambda one, other: draw.choice([0, 0.5, 1])


def all_pairs(pairings):
    return [frozenset(pair) for pairing in pairings for pair in pairing.pairs]


def after(size, *wins):
    return Standings.of(Results.of(size, [(winner, loser, 1, 0) for winner, loser in wins]))


@pytest.mark.parametrize("seed", range(5))
def test_byes_go_to_different_entrants_from_the_bottom(seed):
    points, had_a_bye = Counter(), set()

    _, pairings = play("swiss", 7, better_seed, rounds=4, seed=seed)

    for pairing in pairings:
        [bye] = pairing.byes
        assert len(pairing.pairs) == 3
        assert points[bye] == min(points[each] for each in set(range(7)) - had_a_bye)
        assert bye not in had_a_bye
        had_a_bye.add(bye)
        points.update([bye, *map(min, pairing.pairs)])


def test_swiss_gives_up_equal_points_to_avoid_a_rematch():
    standings = after(4, (0, 1), (2, 3), (0, 2), (1, 3))

    pairing = pair_by_points(standings, Turn(3, Length(3, 6), seed=0))

    assert standings.points.tolist() == [2, 1, 1, 0]
    assert set(all_pairs([pairing])) == {frozenset({0, 3}), frozenset({1, 2})}


def test_more_rounds_than_opponents_are_refused():
    with pytest.raises(InputError, match="all met after 3 rounds"):
        FORMATS["swiss"].length(4, 4, None)


def test_at_a_dead_end_there_is_only_the_one_rematch_that_must_be():
    standings = after(6, *itertools.product(range(3), range(3, 6)))

    pairing = pair_by_points(standings, Turn(4, Length(4, 12), seed=0))

    assert sorted((one < 3) != (other < 3) for one, other in pairing.pairs) == [False, False, True]


def test_the_bye_moves_up_rather_than_force_a_rematch():
    standings = after(3, (0, 1), (0, 1), (1, 0))

    pairing = pair_by_points(standings, Turn(2, Length(2, 2), seed=0))

    assert pairing.byes == [1]


@given(st.integers(2, 140), st.integers(0, 99))
def test_swiss_seats_everyone_once_a_round_with_no_rematch_or_second_bye(size, seed):
    standings, pairings = play("swiss", size, chance(seed), rounds=min(size // 2, 6), seed=seed)

    for pairing in pairings:
        assert sorted([*itertools.chain(*pairing.pairs), *pairing.byes]) == list(range(size))
    assert len(set(all_pairs(pairings))) == len(all_pairs(pairings))
    assert standings.byes.max() <= 1


@pytest.mark.parametrize(
    ("name", "size"),
    [("round-robin", 2), ("round-robin", 9), ("round-robin", 60), ("swiss", 5), ("swiss", 6)],
)
def test_a_full_schedule_has_every_pair_exactly_once(name, size):
    _, pairings = play(name, size, chance(0))

    assert Counter(all_pairs(pairings)) == Counter(
        map(frozenset, itertools.combinations(range(size), 2))
    )


def test_a_three_way_tie_ends_and_is_settled_by_seed():
    standings, pairings = play("round-robin", 3, lambda a, b: float((b - a) % 3 == 1))

    table = table_of("round-robin", standings)
    assert len(all_pairs(pairings)) == 3
    assert (table.points, table.strength) == ([1, 1, 1], [0, 0, 0])
    assert (table.rank, table.tie_break) == ([1, 2, 3], ["seed"] * 3)


def test_level_points_in_a_round_robin_are_settled_head_to_head():
    standings = after(4, (1, 0), (0, 2), (0, 3), (1, 2), (3, 1), (2, 3))

    table = table_of("round-robin", standings)

    assert table.rank == [2, 1, 3, 4]
    assert set(table.tie_break) == {"head-to-head"}


def test_the_top_seeds_get_the_byes_and_opposite_halves():
    assert first_round(6) == [0, None, 3, 4, 1, None, 2, 5]


@given(st.integers(2, 40), st.randoms(use_true_random=False))
def test_the_best_entrant_wins_a_knockout_wherever_it_is_seeded(size, draw):
    quality = draw.sample(range(size), size)

    standings, pairings = play("knockout", size, lambda a, b: float(quality[a] > quality[b]))

    rank = table_of("knockout", standings).rank
    assert len(all_pairs(pairings)) == size - 1
    assert rank[quality.index(size - 1)] == 1
    assert {rank[finalist] for finalist in pairings[-1].pairs[0]} == {1, 2}


def test_the_better_seed_goes_through_on_a_draw():
    standings, _ = play("knockout", 5, lambda a, b: 0.5)

    assert table_of("knockout", standings).rank[:2] == [1, 2]


@given(st.integers(2, 24), st.integers(1, 120))
def test_top_k_spends_its_budget_exactly_and_repeats_no_pair(size, budget):
    _, pairings = play("top-k", size, chance(budget), budget=budget)

    pairs = all_pairs(pairings)
    assert len(set(pairs)) == len(pairs) == min(budget, size * (size - 1) // 2)


@pytest.mark.parametrize("name", ["swiss", "top-k"])
def test_the_seed_alone_decides_the_pairings(name):
    first, again, other = (play(name, 20, better_seed, seed=seed)[1] for seed in (1, 1, 2))

    assert first == again != other
