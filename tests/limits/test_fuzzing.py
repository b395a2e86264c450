"""Parsers that their own packages do not fuzz. They may refuse, and never crash or hang."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

import jobs
import tournaments
from jobs.declare import registry
from jobs.operate import intake
from jobs.redaction import scrub
from jobs.values import label
from releases import versions
from releases.errors import BadInput
from releases.states import Platform


def texts(*pieces):
    odd = ["\0", "\ud800", "²", "٣", "9" * 5000, " ", "\n", "-", ""]
    return st.lists(st.sampled_from([*pieces, *odd]) | st.text(max_size=2), max_size=12).map(
        "".join
    )


@settings(max_examples=300)
@given(texts("[", "]", "{", "}", '"value"', '"', ":", ",", "1", "1e999", "NaN", '"\\u0000"'))
def test_arguments_typed_as_json(text):
    registry.handlers.pop("take", None)
    take = jobs.handler(name="take")(lambda value: None)

    with suppress(jobs.InvalidArguments):
        assert take.signature.encode(intake.parse(take, text)).startswith(b'{"value"')


@settings(max_examples=300)
@given(st.lists(texts("*", "/", ",", "0", "2", "31", "L", "#", "MON"), min_size=4, max_size=6))
def test_cron_expressions(fields):
    registry.schedules.clear()
    registry.handlers.pop("tick", None)

    with suppress(ValueError):
        jobs.schedule(jobs.handler(name="tick")(lambda: None), cron=" ".join(fields))
        assert registry.schedules["tick"].cron


@settings(max_examples=300)
@given(texts("://", "user:", "@", "?token=", "&", "Bearer ", "abc12345"))
def test_text_on_its_way_into_the_database(text):
    assert b"\0" not in scrub(text, 100).encode()
    with suppress(ValueError):
        assert len(label(text, "key").encode().decode()) <= 200


@settings(max_examples=300)
@given(texts("1", "0", ".", "+", "a"), st.sampled_from(Platform))
def test_versions_and_build_numbers(text, platform):
    assert versions.same_version(text, text)
    for check in (versions.check_version, versions.check_build_number):
        with suppress(BadInput):
            check(text, platform)


@given(texts("20", "24", "01", "13", "/", ".", "T", ":", "Z", "Jan"))
def test_the_bounds_of_a_tournaments_window(text):
    prices = [{"date": f"2024-01-0{day}", "A": day, "B": 9 - day} for day in range(1, 8)]

    with suppress(tournaments.InputError):
        assert tournaments.plan(prices, judge="return", since=text)
