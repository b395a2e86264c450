"""`python -m chaos`: run seeds, a few at a time, and exit non-zero on any violation."""

import argparse
import multiprocessing
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from statistics import median
from time import monotonic

from chaos import sabotage
from chaos.plan import Condition, Plan
from chaos.run import Result, run


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(1, 21), help="default: 1 to 20")
    parser.add_argument("--at-once", type=int, default=3, metavar="N", help="seeds side by side")
    parser.add_argument("--short", action="store_true", help="a few faults, in a few seconds")
    parser.add_argument("--sabotage", choices=sabotage.KINDS, default="", help="break the engine")
    parser.add_argument("--keep", action="store_true", help="keep the logs of runs that pass")
    options = parser.parse_args()

    began, results = monotonic(), []
    make_plan = Plan.short if options.short else Plan.full
    with ProcessPoolExecutor(options.at_once, multiprocessing.get_context("spawn")) as pool:
        folders = {}
        for seed in options.seeds:
            folder = Path(tempfile.mkdtemp(prefix=f"waybill-chaos-{seed}-"))
            folders[pool.submit(run, make_plan(seed, options.sabotage), folder)] = folder
        for future in as_completed(folders):
            if error := future.exception():
                print(f"A run broke off. Its logs are in {folders[future]}.\n{error.__cause__}")
                continue
            results.append(result := future.result())
            _show(result)
            if result.findings.violations or options.keep:
                print(f"  Its logs are in {folders[future]}.", flush=True)
            else:
                shutil.rmtree(folders[future])
    _sum_up(results, monotonic() - began)
    passed = sum(not result.findings.violations for result in results)
    print(f"seeds: {passed} passed, {len(folders) - passed} failed")
    return int(passed < len(folders))


def _show(result: Result) -> None:
    findings = result.findings
    print(
        f"seed {result.seed:>2}  {result.condition:<15} {result.faults.total():>3} faults"
        f" {findings.counts['jobs']:>8,} jobs {result.seconds:>4.0f} s"
        f"  {'FAILED' if findings.violations else 'ok'}",
        flush=True,
    )
    for name, violations in findings.violations.items():
        print(f"  {name}: {len(violations):,}", *violations[:3], sep="\n    ")


def _sum_up(results: list[Result], seconds: float) -> None:
    faults = sum((result.faults for result in results), Counter[str]())
    counts = sum((result.findings.counts for result in results), Counter[str]())
    print(f"\n{faults.total():,} faults in {seconds:.0f} s")
    for name, count in [*sorted(faults.items()), *counts.items()]:
        print(f"{count:>12,}  {name.replace('_', ' ')}")
    without = [result for result in results if result.condition is Condition.NO_REDIS]
    others = [result for result in results if result not in without]
    for words, name, some in [
        ("an enqueuing transaction, with Redis up or under faults", "enqueue", others),
        ("an enqueuing transaction, with Redis off", "enqueue", without),
        ("from commit to start, once the faults are over", "pick-up", results),
    ]:
        if times := [one.findings.times[name] for one in some if name in one.findings.times]:
            print(f"{median(times):>9.1f} ms  {words} (median)")


if __name__ == "__main__":
    sys.exit(main())
