from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client

import jobs
from jobs.testing import run_jobs


@pytest.fixture
def staff(db):
    """Logs in a member of staff who has these permissions of `jobs`."""

    def log_in(*permissions):
        user = User.objects.create_user(f"user{User.objects.count()}", is_staff=True)
        rights = Permission.objects.filter(content_type__app_label="jobs", codename__in=permissions)
        assert len(rights) == len(permissions)
        user.user_permissions.set(rights)
        client = Client()
        client.force_login(user)
        return client

    return log_in


@pytest.fixture
def till(db):
    """A handler that fails, with the message that it is given, until it is mended."""
    till = SimpleNamespace(is_mended=False)

    @jobs.handler(name="charge", max_attempts=1)
    def charge(order=0, fault="", **extra):
        if fault and not till.is_mended:
            raise ValueError(fault)
        return {"order": order}

    def fail(count, fault="Declined."):
        ids = charge.enqueue_many({"order": n, "fault": fault} for n in range(count))
        run_jobs("default", skip_delays=False)
        return ids

    till.charge, till.fail = charge, fail
    return till
