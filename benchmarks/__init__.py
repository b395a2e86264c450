"""`make bench`. See docs/benchmarks.md; to add a scenario, see `benchmarks.scenario`."""
