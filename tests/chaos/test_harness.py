import pytest

from chaos.faults import workers
from chaos.plan import Plan
from chaos.run import run


@pytest.mark.timeout(400)
def test_a_short_seeded_run_breaks_no_promise(tmp_path):
    result = run(Plan.short(seed=1), tmp_path)

    assert result.findings.violations == {}
    assert result.faults.total() >= 10
    assert result.findings.counts["jobs"] >= 5000


@pytest.mark.parametrize(
    ("sabotage", "faults", "check"),
    [
        ("fencing", [workers.freeze_worker], "fence"),
        ("reconciler", [workers.kill_worker], "committed"),
        ("transactional-enqueue", [], "rolled-back"),
    ],
)
def test_the_audit_catches_an_engine_that_is_broken(tmp_path, sabotage, faults, check):
    plan = Plan(seed=1, lanes=[faults], jobs=2000, sabotage=sabotage, patience=2)

    assert check in run(plan, tmp_path).findings.violations


def test_a_seed_always_stands_for_the_same_faults():
    plans = [Plan.full(seed) for seed in range(1, 21)]

    assert plans[6] == Plan.full(7) != plans[10]
    assert sum(len(lane) for plan in plans for lane in plan.lanes) >= 1000
    assert sum(plan.jobs for plan in plans) >= 1_000_000
