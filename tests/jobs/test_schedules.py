from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

import jobs
from jobs.declare import registry
from jobs.declare.schedules import Timetable
from jobs.models import Job, Schedule
from jobs.operate import health
from jobs.store import declarations, ticks
from jobs.testing import run_jobs


def ticks_between(cron, zone, first_day, days):
    timetable, tz = Timetable("h", {}, cron=cron, tz=zone), ZoneInfo(zone)
    moment = datetime.combine(first_day, time(), tz).astimezone(UTC) - timedelta(seconds=1)
    end = datetime.combine(first_day + timedelta(days=days), time(), tz)
    found = []
    # Each tick is worked out a moment after the one before, as a worker does.
    while (moment := timetable.following(moment, moment + timedelta(seconds=0.3))) < end:
        found.append(moment)
    return found


def test_the_autumn_change_has_25_hours_and_no_gap_in_its_minutes():
    day = date(2026, 11, 1)

    minutes = ticks_between("* * * * *", "America/Los_Angeles", day, 1)

    assert len(ticks_between("0 * * * *", "America/Los_Angeles", day, 1)) == 25
    assert {b - a for a, b in pairwise(minutes)} == {timedelta(minutes=1)}
    assert len(minutes) == 25 * 60


@pytest.mark.parametrize(
    "at", [time(16, 4), time(2, 30), time(1, 30), time(2, 15), time(3, 0)], ids=str
)
@pytest.mark.parametrize(
    "zone", ["America/New_York", "Australia/Lord_Howe", "Pacific/Chatham", "Antarctica/Troll"]
)
def test_a_daily_schedule_fires_once_a_day_through_both_changes(zone, at):
    tz, first_day = ZoneInfo(zone), date(2026, 1, 1)

    found = [
        t.astimezone(tz)
        for t in ticks_between(f"{at.minute} {at.hour} * * *", zone, first_day, 365)
    ]

    assert [tick.date() for tick in found] == [first_day + timedelta(days=n) for n in range(365)]
    for tick in found:
        wanted = datetime.combine(tick.date(), at, tz)
        exists = wanted.astimezone(UTC).astimezone(tz).time() == at
        assert (
            tick.time() == at
            if exists
            else at < tick.time() <= wanted.astimezone(UTC).astimezone(tz).time()
        )


@pytest.fixture
def refresh(db):
    return jobs.handler(name="refresh")(lambda shop=0: shop)


def begin(handler, **options):
    jobs.schedule(handler, **options)
    declarations.publish()
    return timezone.now()


def fire_at(start, *seconds, run=True):
    for offset in seconds:
        declarations.add_missing()  # As a worker does each time that it starts.
        ticks.fire_due(start + timedelta(seconds=offset))
        if run:
            run_jobs()
    return Job.objects.count()


def test_restarts_and_repeated_looks_fire_each_tick_once(refresh):
    start = begin(refresh, every=60, kwargs={"shop": 7})

    assert fire_at(start, *range(0, 170, 7)) == 3
    assert {job.result for job in Job.objects.all()} == {7}


@pytest.mark.parametrize(("catch_up", "count"), [(False, 2), (True, 11)])
def test_missed_ticks_collapse_unless_they_are_caught_up(refresh, catch_up, count):
    start = begin(refresh, every=60, catch_up=catch_up)

    assert fire_at(start, 0, *[630] * 15) == count
    assert fire_at(start, 661) == count + 1


@pytest.mark.parametrize(("overlap", "count"), [(False, 1), (True, 3)])
def test_ticks_do_not_overlap_unless_allowed(refresh, overlap, count):
    start = begin(refresh, every=60, overlap=overlap)

    assert fire_at(start, 0, 61, 121, run=False) == count


def test_a_deduplicated_tick_does_not_stop_later_ones(db):
    once = jobs.handler(name="once", once_per=[], keep_key=0)(lambda: 1)
    once.enqueue()
    start = begin(once, every=60)

    assert fire_at(start, 0, 61, 121) == 3


def test_a_removed_schedule_stops_even_beside_an_old_worker(refresh):
    start = begin(refresh, every=60)
    old_code = registry.schedules.pop("refresh")
    assert fire_at(start, 0) == 0

    declarations.publish()
    registry.schedules["refresh"] = old_code

    assert fire_at(start, 0, 61) == 0
    assert health.problems() == []


def test_health_fails_until_a_schedule_succeeds_on_time(refresh):
    start = begin(refresh, every=60)
    assert health.problems() == []

    Schedule.objects.update(next_at=start - timedelta(minutes=5))
    assert [problem.kind for problem in health.problems()] == ["schedule-overdue"]

    fire_at(start, 0, 1)
    assert health.problems() == []


def test_health_fails_when_ticks_fire_but_fail(db):
    start = begin(jobs.handler(name="broken", max_attempts=1)(lambda: 1 / 0), every=60)
    Schedule.objects.update(next_at=start - timedelta(minutes=3))

    assert fire_at(start, -180, -120, -60, 0) == 4
    assert "has never succeeded" in health.problems()[0].message


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({}, "either every= or cron="),
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"cron": "0 3 * * *", "tz": "Mars/Olympus"}, "unknown time zone"),
        ({"every": 0}, "at least"),
        ({"every": 5, "kwargs": {"colour": 1}}, "no argument 'colour'"),
    ],
)
def test_a_bad_schedule_is_refused_where_it_is_declared(refresh, options, complaint):
    with pytest.raises(ValueError, match=complaint):
        jobs.schedule(refresh, **options)


@pytest.mark.django_db
def test_a_schedule_whose_stored_arguments_no_longer_fit_stops_no_other():
    @jobs.handler(name="report")
    def report(day: date): ...

    jobs.schedule(report, every=60, kwargs={"day": date(2027, 1, 1)})
    jobs.schedule(jobs.handler(name="sweep")(lambda: None), every=60)
    declarations.publish()
    stale = Schedule.objects.get(name="report")
    stale.declared["arguments"] = {"day": "monday"}
    stale.save()
    ticks.fire_due()

    assert [job.handler for job in Job.objects.all()] == ["sweep"]
