"""For tests of code that enqueues or handles jobs. None of it needs Redis or a worker."""

from jobs.testing.inline import assert_enqueued, enqueued, run_jobs

__all__ = ["assert_enqueued", "enqueued", "run_jobs"]
