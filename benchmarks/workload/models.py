from django.db import models


class Row(models.Model):
    number = models.BigIntegerField()

    def __str__(self) -> str:
        return str(self.number)
