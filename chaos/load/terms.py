"""What the load declares and the audit holds it to."""

LEASE = 3.0
TICK = 0.5
ACCOUNTS = 4

# The queue "narrow" is tightened by the deploy.
CONCURRENCY = {"old": 4, "new": 2}
# Starts a second.
RATE = 25
GROUP_RATE = 8
GROUP_CONCURRENCY = 2

# Every other handler's jobs must succeed.
MUST_FAIL = {"doomed", "stranded", "overrun", "poison"}
# These fail their first attempt. Every other success must take one attempt.
FAIL_ONCE = {"flaky", "spoiled"}
ATOMIC = {"credit", "spoiled", "fan"}
