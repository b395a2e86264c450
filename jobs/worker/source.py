"""Where a dispatcher gets its batches: what it knows of its queue, and when to ask again."""

import math
from dataclasses import replace
from time import monotonic

from jobs.states import Stage
from jobs.store import claim, limits
from jobs.store.claim import Claimant, Claimed
from jobs.store.survey import QueueSight

# Late commits and higher priorities land behind the remembered position, so claims start over
# this often. Under an old snapshot that is costly, and is then done less, but at least this often.
RESCAN = 0.1
RAREST_RESCAN = 2.0
# After a knock, the pauses between claims that find nothing. They last until its ring can follow.
EXPECTING = (0, 0, 0.001, 0.002)


class Source:
    def __init__(self, claimant: Claimant) -> None:
        self.claimant = claimant
        # When to claim next, and when a look at the queue will show something new.
        self.claim_at = math.inf
        self.look_at = 0.0
        self._has_groups = False
        self._position = claim.START
        self._rescan_at = 0.0
        # A look that shows work causes no claim before this, since a limit may be in its way.
        self._blocked_until = 0.0
        self._pauses: list[float] = []

    @property
    def is_idle(self) -> bool:
        return self.claim_at == math.inf

    def wake(self) -> None:
        self.claim_at = 0

    def expect(self, now: float) -> None:
        """A job is about to commit, so an idle queue is worth asking a few more times."""
        if self.is_idle and now >= self._blocked_until:
            self._pauses = list(EXPECTING)

    def start_over(self) -> None:
        """Jobs came back to places behind the position."""
        self._rescan_at = self.claim_at = 0

    def see(self, sight: QueueSight, now: float) -> None:
        """Take in a look at the queue: its policy, and when to claim and to look next."""
        if sight.version != self.claimant.version:
            self.claimant = replace(self.claimant, policy=sight.policy, version=sight.version)
            self.wake()
        elif sight.has_groups and not self._has_groups:
            self.wake()
        self._has_groups = sight.has_groups
        self.look_at = math.inf if sight.due_in is None else now + max(sight.due_in, 0.01)
        opens_at = math.inf if sight.opens_in is None else now + sight.opens_in
        if sight.has_work:
            self.claim_at = min(self.claim_at, self._blocked_until, opens_at)
        elif self.is_idle:
            self.look_at = min(self.look_at, max(opens_at, now + 0.05))

    def take(self, width: int, size: int) -> Claimed:
        """Claim up to `width` batches of `size` jobs, and decide when to claim next."""
        began = monotonic()
        by_group = self._has_groups or self.claimant.policy.limits_groups
        after = claim.START if by_group or began >= self._rescan_at else self._position
        if self.claimant.stage == Stage.SUSPECT:
            width = size = 1
        if by_group or self.claimant.policy.is_limited:
            claimed = limits.take(self.claimant, width, size, by_group=by_group, after=after)
        else:
            claimed = claim.take_next(self.claimant, width, width * size, after)
        now = monotonic()
        if claimed is None:
            self.claim_at = now + 0.002
            return {}
        if self._pauses and not claimed:
            pause = self._pauses.pop(0)
            self.claim_at, self._rescan_at = now + pause, 0
            return {} if pause else self.take(width, size)

        self._pauses = []
        self._position = claim.position_after(claimed) or self._position
        is_short = sum(map(len, claimed.values())) < width * size
        if after is claim.START:
            self._rescan_at = now + min(max(RESCAN, 20 * (now - began)), RAREST_RESCAN)
        elif is_short:
            self._rescan_at = 0  # Never go idle without a scan from the start.
        if after is claim.START and is_short and not (by_group and claimed):
            self._rest(now, cost=now - began, found_some=bool(claimed))
        return claimed

    def _rest(self, now: float, *, cost: float, found_some: bool) -> None:
        """Go idle until a bell or a look."""
        self.claim_at = math.inf
        is_limited = self.claimant.policy.is_limited or self._has_groups
        self._blocked_until = now + max(0.1 if is_limited else 0.01, 10 * cost)
        if is_limited or not found_some:  # A look shows what stood in the way, and for how long.
            self.look_at = now
