"""Reading pages and pressing their buttons."""

import html
import re

from django.utils.html import strip_tags
from django.utils.http import urlencode

from jobs.operate import failures

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'


def every_page(job_id, flow_id):
    causes = [urlencode(group.cause._asdict()) for group in failures.groups()] or ["handler=x"]
    paths = [
        *("overview/", "failure/", f"failure/group/?{causes[0]}", "job/", "job/?status=failed"),
        *(f"job/{job_id}/", "flow/", f"flow/{flow_id}/", "queue/", "queue/default/"),
        *("queue/default/?period=week", "schedule/", "worker/", "activity/"),
    ]
    return [f"/admin/jobs/{path}" for path in paths]


def words(response):
    return " ".join(html.unescape(strip_tags(response.text)).split())


def read(client, path, **query):
    return words(client.get(f"/admin/jobs/{path}", query))


def action_url(slug, **subject):
    return f"/admin/jobs/job/do/{slug}/?{urlencode(subject, doseq=True)}"


def act(client, slug, fields=None, **subject):
    """Open an action's confirmation, fill it in and send it. Returns the page that follows."""
    address = action_url(slug, **subject)
    asked = client.get(address, follow=True)
    if asked.redirect_chain:
        return words(asked)
    shown = dict(re.findall(r'<input type="\w+" name="(\w+)" value="([^"]*)"', asked.text))
    return words(client.post(address, shown | (fields or {}), follow=True))
