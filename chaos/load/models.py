from django.db import models


class Order(models.Model):
    """Committed together with its jobs, which are numbered from 0 to `size` - 1."""

    id = models.BigIntegerField(primary_key=True)
    kind = models.TextField()
    round = models.IntegerField()
    size = models.IntegerField()

    def __str__(self) -> str:
        return f"Order {self.pk} ({self.kind})"


class Effect(models.Model):
    """What an atomic job writes. No constraint stops it from being written twice."""

    order = models.BigIntegerField()
    n = models.IntegerField()
    run = models.TextField()

    def __str__(self) -> str:
        return f"Effect {self.n} of order {self.order}"


class Account(models.Model):
    """A row that atomic jobs fight over."""

    id = models.IntegerField(primary_key=True)
    balance = models.IntegerField()

    def __str__(self) -> str:
        return f"Account {self.pk}"
