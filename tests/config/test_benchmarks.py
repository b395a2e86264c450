import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from benchmarks.chart import chart
from benchmarks.results import WAYBILL, Spread
from benchmarks.scenario import Bench
from tests.support import CHECKOUT


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, quick=False, repeats=range(3))


@pytest.mark.parametrize(
    ("unit", "times", "verdict"),
    [("jobs/s", Spread(2, 1, 4), "holds"), ("ms", Spread(0.5, 0.25, 1), "SHORT")],
)
def test_a_ratio_is_the_median_of_its_repeats_and_more_is_better(bench, unit, times, verdict):
    for ours in 40, 10, 20:
        bench.record("Work", ours, unit=unit)
        bench.record("Work", 10, unit=unit, system="Peer")
    bench.compare("Work", "Peer", must=2, aim=3)
    bench.compare("Work", "A peer that did not run", must=2)

    (ratio,) = bench.results.ratios()

    assert (ratio.times, ratio.verdict) == (times, verdict)


def test_the_chart_draws_bars_in_proportion_and_keeps_names_as_text(bench):
    bench.record("Work", 100, unit="jobs/s")
    bench.record("Work", 25, unit="jobs/s", system="<Peer> & co")

    svg = ElementTree.fromstring(chart(bench.results))

    widths = {rect.get("class"): rect.get("width") for rect in svg.findall("{*}rect")}
    assert float(widths["ours"]) == 4 * float(widths["peer"])
    assert "<Peer> & co" in [text.text for text in svg.findall("{*}text")]


def test_a_quick_run_drives_real_workers_and_writes_its_report(tmp_path, bare_environment):
    options = ["--quick", "--only", "flow", "--peers", "none", "--out", tmp_path]

    subprocess.run(
        [sys.executable, "-m", "benchmarks", *options],
        cwd=CHECKOUT,
        env=bare_environment,
        check=True,
    )

    series = json.loads((tmp_path / "results.json").read_text())["series"]
    assert {(figure["system"], len(figure["values"])) for figure in series} == {(WAYBILL, 1)}
    assert "Flow of 10,000 children" in (tmp_path / "results.md").read_text()
