from django.db import models


class Mark(models.Model):
    """Proof that a handler got somewhere, visible across processes."""

    name = models.TextField()
    at = models.FloatField(default=0)
    until = models.FloatField(default=0)
    pid = models.IntegerField(default=0)
    parent = models.ForeignKey("self", null=True, on_delete=models.CASCADE)

    def __str__(self):
        return self.name


class Counter(models.Model):
    name = models.TextField(primary_key=True)
    value = models.IntegerField(default=0)

    def __str__(self):
        return self.name
