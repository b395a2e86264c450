import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import jobs
from jobs.admin import search
from jobs.admin.query import BadQuery
from jobs.admin.search import Search
from jobs.testing import run_jobs
from tests.jobs.admin.support import read
from tests.jobs.support import claim


def find(words="", **filters):
    asked = Search(words=words, **{"may_read": True, **filters})
    listed = [job.pk for job in asked.page().jobs]
    assert sorted(asked.ids()) == sorted(listed)
    return listed


def test_a_job_is_found_by_id_key_argument_or_word(till):
    job = till.charge.using(key="order 77").enqueue(
        order=987654321, customer={"name": "Zoë O'Neil", "tags": ["vip"]}, url="https://a.example/x"
    )
    till.charge.enqueue(order=19876543210)

    for words in [
        *(f"#{job.pk}", f"id:{job.pk}", "order 77", 'key:"order 77"', "987654321"),
        *("order:987654321", " order: 987654321 ", "payload.order:987654321", "zoë", "VIP charge"),
        *('customer.name:"Zoë O\'Neil"', "customer.tags.0:vip", "https://a.example/x"),
    ]:
        assert find(words) == [job.pk], words
    assert find("order:98765") == find("vip nothing") == find("%") == []


def test_no_search_reveals_a_masked_value(till):
    till.charge.enqueue(auth={"password": "hunter2"}, url="https://me:swordfish@a.example/")

    assert find("hunter2") == find("hunt") == find("swordf") == []
    for words in ["auth.password:hunter2", "url:https://me:swordfish@a.example/"]:
        with pytest.raises(BadQuery):
            find(words)


def test_a_key_made_from_a_secret_does_not_spell_it(db):
    refresh = jobs.handler(name="refresh", once_per=["token"])(lambda token: None)

    assert "hunter2" not in refresh.enqueue("hunter2").key
    assert refresh.enqueue("hunter2").is_duplicate
    assert not refresh.enqueue("hunter3").is_duplicate


def test_arguments_cannot_be_searched_without_the_right_to_read_them(staff, till):
    job = till.charge.using(key="k").enqueue(note="private")

    assert find("private", may_read=False) == find("k", may_read=False) == []
    assert find("charg", may_read=False) == [job.pk]
    assert "needs the permission" in read(staff("view_job"), "job/", q="note:private")


def test_each_status_lists_its_own_jobs(till):
    flaky = jobs.handler(name="flaky", backoff=lambda attempt: 60)(lambda: 1 / 0)
    succeeded, retrying, (failed,) = till.charge.enqueue(), flaky.enqueue(), till.fail(1)
    running, due, cancelled = (till.charge.enqueue() for _ in range(3))
    claim(size=1)
    jobs.cancel(cancelled)
    scheduled = till.charge.using(run_after=60).enqueue()
    waiting = till.charge.using(after=due).enqueue()

    assert {status: find(status=status) for status in search.STATUSES} == {
        "running": [running.pk],
        "due": [due.pk],
        "scheduled": [scheduled.pk, retrying.pk],
        "retrying": [retrying.pk],
        "waiting": [waiting.pk],
        "unconfirmed": [],
        "failed": [failed],
        "cancelled": [cancelled.pk],
        "succeeded": [succeeded.pk],
    }


def test_a_search_says_how_far_it_looked_and_can_look_further(admin_client, till, monkeypatch):
    monkeypatch.setattr(search, "WINDOW", 10)
    old = till.charge.using(key="old").enqueue(order=-5)
    ids = till.charge.enqueue_many({"order": n} for n in range(30))

    assert "No matches among the newest 10 jobs" in read(admin_client, "job/", q="order:-5")
    assert "order=-5" in read(admin_client, "job/", q="order:-5", before=ids[-10], deep=1)
    for by_index in ["old", str(old.pk)]:
        assert "order=-5" in read(admin_client, "job/", q=by_index)


@pytest.mark.parametrize("status", ["", "failed"])
@pytest.mark.parametrize("window", [1, 3, 4, 7, 100])
def test_paging_meets_every_match_once(till, monkeypatch, status, window):
    for name, size in {"PAGE": 3, "WINDOW": window, "SCATTERED_WINDOW": window}.items():
        monkeypatch.setattr(search, name, size)
    ids = till.charge.enqueue_many({"fault": "odd" if n % 3 else "even"} for n in range(21))
    run_jobs("default")
    asked = Search(status, words="odd", may_read=True)

    pages = [asked.page()]
    while pages[-1].before:
        pages.append(asked.page(pages[-1].before))

    wanted = [pk for n, pk in enumerate(ids) if n % 3][::-1]
    assert [job.pk for page in pages for job in page.jobs] == list(asked.ids()) == wanted


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*"\"':.%\\ #{(-é٣9a", "id:", "key:", "flow:", "9" * 25])))
def test_any_text_is_searched_or_refused(db, pieces):
    with contextlib.suppress(BadQuery):
        assert find("".join(pieces)) == []


@pytest.mark.parametrize(
    "query", [{"q": "x" * 1001}, {"q": "id:x"}, {"status": "lost"}, {"flow": "9" * 30}]
)
def test_a_bad_search_is_explained(admin_client, query):
    response = admin_client.get("/admin/jobs/job/", query)

    assert response.status_code == 400
    assert response.context["complaint"] in response.text.replace("&#x27;", "'")
