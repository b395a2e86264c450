"""These rows are the truth about a tournament. Its jobs can always be rebuilt from them."""

from typing import Self

from django.db import models
from django.db.models.functions import Now

from jobs.models import Job
from tournaments.errors import InputError
from tournaments.ratings import Z_95


class Format(models.TextChoices):
    SWISS = "swiss", "Swiss"
    ROUND_ROBIN = "round-robin", "Round-robin"
    KNOCKOUT = "knockout", "Knockout"
    TOP_K = "top-k", "Top-k"


class Winner(models.TextChoices):
    LEFT = "left"
    RIGHT = "right"
    TIE = "tie"


class TournamentQuerySet(models.QuerySet["Tournament"]):
    def locked(self) -> Self:
        """Whatever changes a tournament's course holds this lock. Rows may still refer to it."""
        return self.select_for_update(no_key=True)

    def require(self, tournament: "Tournament | int") -> "Tournament":
        """Its row as it is now."""
        pk = tournament.pk if isinstance(tournament, Tournament) else tournament
        if (found := self.filter(pk=pk).first()) is None:
            raise InputError(f"There is no tournament {pk}.")
        return found


class Tournament(models.Model):
    """Its rules, fixed at the start, and then its state, which `play.lifecycle` changes."""

    class State(models.TextChoices):
        READY = "ready"  # Stored, and waiting for someone to accept the cost.
        RUNNING = "running"
        PAUSED = "paused"
        STOPPED = "stopped"  # By a failure.
        CANCELLED = "cancelled"
        FINISHED = "finished"

    name = models.CharField(max_length=200)
    series = models.CharField(max_length=200, blank=True, db_index=True)
    key = models.CharField(max_length=200, blank=True)
    format = models.CharField(max_length=20, choices=Format)
    judge = models.CharField(max_length=200)
    criterion = models.TextField(blank=True)
    both_orders = models.BooleanField(default=False)
    seed = models.BigIntegerField(default=0)
    top = models.PositiveIntegerField(null=True, blank=True)
    window = models.CharField(max_length=100, blank=True)
    rounds_planned = models.PositiveIntegerField()
    comparisons_planned = models.PositiveIntegerField()
    budget = models.PositiveBigIntegerField(null=True, blank=True)
    calls_left = models.BigIntegerField(null=True, blank=True)  # Of the budget, if there is one.
    void_share = models.FloatField(default=0)
    then = models.CharField(max_length=200, blank=True)  # The handler to enqueue at the finish.
    notes = models.JSONField(default=list, blank=True)

    state = models.CharField(max_length=20, choices=State, default=State.RUNNING)
    reason = models.TextField(blank=True)
    provisional = models.BooleanField(default=True)  # Until every planned round has closed.
    # When the judge first turned a call away, as with a 429, if it has answered none since.
    turned_away_at = models.DateTimeField(null=True, blank=True)
    flow_id = models.BigIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(db_default=Now())
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = TournamentQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            # A scheduled job that starts a tournament can run twice.
            models.UniqueConstraint(
                fields=["key"], condition=~models.Q(key=""), name="one_tournament_per_key"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING

    @property
    def calls_per_comparison(self) -> int:
        return 2 if self.both_orders else 1

    @property
    def voids_allowed(self) -> int:
        return int(round(self.void_share * self.comparisons_planned, 6))

    @property
    def comparisons(self) -> "ComparisonQuerySet":
        return Comparison.objects.filter(round__tournament=self)

    def standings(self) -> "models.QuerySet[Entrant]":
        """The entrants from first to last, once a round has closed."""
        return self.entrants.filter(rank__isnull=False).order_by("rank")


class Entrant(models.Model):
    """What is ranked, and its standing as of the last round that was rated."""

    tournament = models.ForeignKey(Tournament, models.CASCADE, related_name="entrants")
    name = models.CharField(max_length=500)
    data = models.JSONField(default=dict, blank=True)
    seed = models.PositiveIntegerField(null=True, blank=True)  # None if set aside.
    set_aside = models.TextField(blank=True)

    rank = models.PositiveIntegerField(null=True, blank=True)
    previous_rank = models.PositiveIntegerField(null=True, blank=True)
    points = models.FloatField(db_default=0)
    played = models.PositiveIntegerField(db_default=0)
    strength = models.FloatField(db_default=0)
    standard_error = models.FloatField(db_default=0)
    group = models.PositiveIntegerField(db_default=1)
    tie_break = models.CharField(max_length=30, blank=True, db_default="")

    def __str__(self) -> str:
        return self.name

    @property
    def low(self) -> float:
        return self.strength - Z_95 * self.standard_error

    @property
    def high(self) -> float:
        return self.strength + Z_95 * self.standard_error

    @property
    def change(self) -> int | None:
        """Places gained since the last run of the series. None for a newcomer."""
        return self.previous_rank - self.rank if self.previous_rank and self.rank else None


class RoundQuerySet(models.QuerySet["Round"]):
    def open(self) -> Self:
        return self.filter(closed_at__isnull=True)

    def closed(self) -> Self:
        return self.filter(closed_at__isnull=False)

    def closing_jobs(self) -> "models.QuerySet[Job]":
        return Job.objects.filter(pk__in=self.values("closing_job_id"))


class Round(models.Model):
    tournament = models.ForeignKey(Tournament, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    size = models.PositiveIntegerField()  # Comparisons.
    byes = models.JSONField(default=list, blank=True)  # Entrant ids.
    leader = models.CharField(max_length=500, blank=True)
    closing_job_id = models.BigIntegerField(null=True, blank=True)  # No other job may close it.
    closed_at = models.DateTimeField(null=True, blank=True)

    objects = RoundQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        constraints = [
            # The job that opens a round can be delivered twice.
            models.UniqueConstraint(fields=["tournament", "number"], name="one_round_per_number"),
        ]

    def __str__(self) -> str:
        return f"Round {self.number}"


class ComparisonQuerySet(models.QuerySet["Comparison"]):
    def pending(self) -> Self:
        return self.filter(state=Comparison.State.PENDING)

    def decided(self) -> Self:
        return self.filter(state=Comparison.State.DECIDED)

    def void(self) -> Self:
        return self.filter(state=Comparison.State.VOID)

    def jobs(self) -> "models.QuerySet[Job]":
        """Those of their jobs that have not been deleted or pruned."""
        return Job.objects.filter(pk__in=self.values("job_id"))


class Comparison(models.Model):
    """Two entrants before the judge. A coin flip decided which is `left`, and so shown first."""

    class State(models.TextChoices):
        PENDING = "pending"
        DECIDED = "decided"
        FAILED = "failed"  # It stopped the tournament.
        VOID = "void"  # It failed too, and the tournament goes on without it.

    # These rows are inserted with their round, and deleted with their tournament. Checking three
    # foreign keys for each would cost more than the insert.
    round = models.ForeignKey(
        Round, models.CASCADE, related_name="comparisons", db_constraint=False
    )
    left = models.ForeignKey(
        Entrant, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    right = models.ForeignKey(
        Entrant, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    is_rematch = models.BooleanField(db_default=False)
    job_id = models.BigIntegerField(null=True, blank=True)

    state = models.CharField(max_length=10, choices=State, db_default=State.PENDING)
    winner = models.CharField(max_length=5, choices=Winner, blank=True, db_default="")
    confidence = models.FloatField(null=True, blank=True)
    reasons = models.TextField(blank=True, db_default="")
    error = models.TextField(blank=True, db_default="")
    calls = models.PositiveIntegerField(db_default=0)

    objects = ComparisonQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.left} v {self.right}"


class Answer(models.Model):
    """What a judge said when it was asked once. The winner is in the comparison's own terms."""

    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="answers")
    swapped = models.BooleanField()  # The right entrant was shown first.
    winner = models.CharField(max_length=5, choices=Winner, blank=True)  # Blank if not counted.
    confidence = models.FloatField(null=True, blank=True)
    reasons = models.TextField(blank=True)
    model = models.TextField(blank=True)
    prompt = models.JSONField(default=list, blank=True)
    reply = models.TextField(blank=True)
    prompt_tokens = models.PositiveIntegerField(default=0)
    completion_tokens = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["pk"]
        constraints = [
            # A worker that froze during a call can wake up after its replacement has asked again.
            models.UniqueConstraint(
                fields=["comparison", "swapped"],
                condition=~models.Q(winner=""),
                name="one_verdict_per_order",
            ),
        ]

    def __str__(self) -> str:
        return f"Answer {self.pk}"
