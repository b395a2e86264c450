from django.db import models


class Seeded(models.Model):
    """An app whose sample data is in this database."""

    app = models.TextField(primary_key=True)
    line = models.TextField()

    def __str__(self) -> str:
        return self.app
