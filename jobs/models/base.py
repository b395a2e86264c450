"""What the engine's tables share.

They name one another by plain ids. A foreign key would make every insert share-lock the row that
it points at, and a busy queue would then exhaust PostgreSQL's multixacts.
"""

from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from django.contrib.postgres.fields import ArrayField
from django.core.checks import CheckMessage
from django.db import models

from jobs import db

M = TypeVar("M", bound=models.Model)


class Rows(models.QuerySet[M]):
    """Always read from the database that is written to, whatever a router says of replicas."""

    @property
    def db(self) -> str:
        return db.alias()


class Table(models.Model):
    objects: ClassVar[models.Manager[Self]] = Rows.as_manager()

    class Meta:
        abstract = True
        base_manager_name = "objects"
        default_permissions = ()

    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **{**kwargs, "using": db.alias()})


if TYPE_CHECKING:
    ListField = ArrayField
else:

    class ListField(ArrayField):
        """An array that does not ask the host to install `django.contrib.postgres`."""

        def check(self, **kwargs: Any) -> list[CheckMessage]:
            return [found for found in super().check(**kwargs) if found.id != "postgres.E005"]


def name_field(**options: Any) -> "models.TextField[str, str]":
    """Text that is compared byte by byte, which is faster in an index than a language's order."""
    return models.TextField(db_collation="C", **options)


def defaults(value: object) -> dict[str, Any]:
    """A default for the ORM and for the engine's SQL alike."""
    return {"default": value, "db_default": value}
