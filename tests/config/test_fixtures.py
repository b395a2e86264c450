import django_rq
import pytest
from django.contrib.auth.models import User

from tests.support import manage


@pytest.mark.django_db(transaction=True)
def test_child_processes_share_the_test_database_and_redis(redis_client):
    User.objects.create(username="ada")
    django_rq.get_connection().set("greeting", "hello")

    script = (
        "import django_rq; from django.contrib.auth.models import User;"
        "print(User.objects.get().username, django_rq.get_connection().get('greeting').decode())"
    )
    done = manage("shell", "--no-imports", "--command", script)

    assert done.stdout.split() == ["ada", "hello"]
    assert redis_client.get("greeting") == b"hello"
