"""Holding the database against the witness, once a run is over."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median

from chaos.audit import limits, outcomes, sequence
from chaos.audit.evidence import Evidence
from chaos.rig.site import Site

CHECKS = {
    "committed": outcomes.committed_jobs_finished,
    "rolled-back": outcomes.no_rolled_back_job_ran,
    "done": outcomes.done_means_done,
    "atomic": outcomes.atomic_effects_exist_once,
    "fence": outcomes.no_job_ended_twice,
    "attempts": outcomes.no_bystander_was_charged,
    "keys": outcomes.keys_were_used_once,
    "dependents": sequence.no_dependent_started_early,
    "delays": sequence.no_delayed_job_started_early,
    "order": sequence.ordered_groups_kept_order,
    "schedule": sequence.each_tick_fired_once,
    "concurrency": limits.concurrency_held,
    "rate": limits.rates_held,
}


@dataclass(frozen=True)
class Findings:
    # What went wrong, by the name of the check.
    violations: dict[str, list[str]]
    counts: Counter[str]
    # Medians, in milliseconds.
    times: dict[str, float]


def audit(site: Site) -> Findings:
    evidence = Evidence.gather(site)
    violations: dict[str, list[str]] = defaultdict(list)
    for name, check in CHECKS.items():
        for violation in check(evidence):
            violations[name].append(violation)
    for name, complaint in site.complaints:
        violations[name].append(complaint)
    return Findings(dict(violations), _counts(evidence), _times(evidence))


def _counts(evidence: Evidence) -> Counter[str]:
    """These show that the faults hit running work."""
    runs = evidence.testimony.runs.values()
    events = dict(evidence.rows("SELECT event, count(*) FROM jobs_attempt GROUP BY 1"))
    return Counter(
        {
            "jobs": len(evidence.jobs),
            "atomic effects": evidence.rows("SELECT count(*) FROM load_effect")[0][0],
            "rolled-back orders": len(evidence.testimony.rolled_back),
            "commits never acknowledged": len(evidence.orders.keys() - evidence.testimony.receipts),
            "jobs run more than once": sum(len(some) > 1 for some in runs),
            "jobs taken from lost workers": events.get("lost", 0),
            "jobs interrupted": events.get("interrupted", 0),
        }
    )


def _times(evidence: Evidence) -> dict[str, float]:
    receipts, runs = evidence.testimony.receipts, evidence.testimony.runs
    samples = {
        "enqueue": [
            one.committed - one.opened for one in receipts.values() if one.kind == "single"
        ],
        "pick-up": [
            runs[order, 0][0].began - one.committed
            for order, one in receipts.items()
            if one.kind == "probe" and runs.get((order, 0))
        ],
    }
    return {name: round(median(some) * 1000, 1) for name, some in samples.items() if some}
