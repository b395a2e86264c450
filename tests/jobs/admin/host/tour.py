"""Follows every link of the pages, acts once, and prints what it met."""

import html
import json
import re
from datetime import UTC, datetime

from django.core.management import call_command
from django.test import Client

import jobs
from jobs import db
from jobs.models import Activity, Job
from jobs.testing import run_jobs

from .models import Person


def tour():
    call_command("migrate", run_syncdb=True, verbosity=0)
    db.query("SELECT setval('jobs_job_id_seq', 1233), setval('jobs_flow_id_seq', 5677)")
    with jobs.flow("f"):
        job = jobs.handler(name="broken", max_attempts=1)(lambda: 1 / 0).enqueue()
    run_jobs()
    Job.objects.update(created_at=datetime(2025, 1, 1, tzinfo=UTC))
    client = Client()
    client.force_login(Person.objects.create(email="kim@example.com", is_superuser=True))

    pages, links = {}, ["/ops/"]
    for link in links:
        address = re.sub(r"[?&]next=.*", "", html.unescape(link))
        if address not in pages:
            response = client.get(address, follow=True)
            pages[address] = response.status_code, response.text
            links += re.findall(r'href="(/(?:ops|admin)/jobs/[^"]*)"', response.text)
    client.post(f"/ops/jobs/job/do/retry/?id={job.pk}", {"newest": job.pk})

    health = Client().get("/probes/health").json()
    print(json.dumps({"pages": pages, "by": Activity.objects.get().by, "health": health}))
