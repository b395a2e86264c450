from jobs.worker.pace import MAX_BATCH, Pace


def after(batches, seconds, cpu_seconds):
    pace = Pace()
    for _ in range(batches):
        size = pace.size
        pace.observe_alone(seconds * size, cpu_seconds * size, now=0)
        pace.observe([seconds] * size, cpu_seconds * size)
    return pace


def test_quick_jobs_go_in_bulk_to_one_thread():
    pace = after(10, seconds=2e-6, cpu_seconds=2e-6)

    assert (Pace().size, pace.size, pace.width(8, now=0)) == (1, MAX_BATCH, 1)


def test_slow_jobs_go_singly_to_every_thread():
    pace = after(1, seconds=0.05, cpu_seconds=1e-4)

    assert (pace.size, pace.width(200, now=99)) == (1, 200)


def test_threads_follow_waiting_as_measured_alone():
    pace = after(10, seconds=0.0011, cpu_seconds=1e-4)

    pace.observe([0.005] * 20, 0.002)  # Beside other threads, they seem slower.

    assert (pace.width(8, now=0), pace.width(8, now=2)) == (4, 1)


def test_one_slow_job_undoes_a_quick_history():
    pace = after(10, seconds=2e-6, cpu_seconds=2e-6)

    pace.stall([0.1], now=0)

    assert (pace.size, pace.width(8, now=0)) == (1, 8)


def test_a_slow_commit_does_not_make_batches_small():
    pace = Pace()

    for _ in range(4):
        pace.stall([1e-4] * pace.size, now=0)

    assert pace.size == 200


def test_jobs_that_are_slow_only_in_a_crowd_go_back_to_one_thread():
    pace = Pace()
    pace.observe([0.016] * 50, cpu_seconds=0.1)
    assert pace.width(8, now=2) == 1

    pace.observe_alone(0.002, 0.002, now=2)
    pace.observe([0.002], 0.002)

    assert pace.width(8, now=2) == 1


def test_jobs_that_prove_slow_alone_are_left_in_peace_for_long():
    pace = after(2, seconds=0.05, cpu_seconds=0.001)

    assert (pace.width(200, now=20), pace.width(200, now=40)) == (200, 1)
