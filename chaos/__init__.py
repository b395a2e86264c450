"""The fault harness: a mixed load on real processes, faults from a seed, then an audit."""
