"""In Chromium, under the project's Content-Security-Policy. Any console error fails a test."""

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

import jobs
from jobs.testing import run_jobs
from tests.jobs.admin.support import MARKUP, every_page
from tests.jobs.shop import handlers as shop
from tests.jobs.shop.models import Mark
from tests.jobs.support import finished

pytestmark = pytest.mark.django_db(transaction=True)

REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) => console.error(event.violatedDirective));
"""


@pytest.fixture(scope="module")
def browser(chromium):
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")  # Playwright keeps a loop on this thread.
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, live_server):
    """Opens a tab as the user of a test client."""
    complaints = []

    def open_tab(client, **options):
        context = browser.new_context(base_url=live_server.url, **options)
        session = client.cookies[settings.SESSION_COOKIE_NAME]
        context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
        context.add_init_script(REPORT_VIOLATIONS)
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        return page

    yield open_tab
    for context in browser.contexts:
        context.close()
    assert complaints == []


def press(page, name):
    page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name)).first.click()


def test_an_incident_from_the_overview_to_the_finished_flow(admin_client, visit, start_worker):
    with jobs.flow("nightly billing"):
        bills = shop.needs_mending.enqueue_many([{"complaint": MARKUP}] * 6)
        last = shop.total.using(after=bills).enqueue()
    start_worker()
    page = visit(admin_client)

    page.goto("/admin/jobs/overview/")
    expect(page.locator(".jobs-verdict")).to_contain_text("6 jobs gave up")
    expect(page.locator(".jobs-verdict")).to_contain_text(MARKUP)
    press(page, "Open failures")
    expect(page.locator("h1").last).to_have_text("RuntimeError in needs_mending")

    Mark.objects.create(name="mended")
    press(page, "Retry one as a trial")
    press(page, f"Retry job {bills[-1]}")
    expect(page.get_by_text("The rest are worth retrying")).to_be_visible()

    jobs.pause("shop-other", reason="So that the end can be watched.")
    press(page, "Retry all")
    page.get_by_label("Pace").fill("20/s")
    press(page, "Retry 5 jobs")
    expect(page.get_by_text("5 jobs retried.")).to_be_visible()

    press(page, f"job {bills[-1]}")
    press(page, "nightly billing")
    expect(page.locator("h1 .jobs-badge")).to_have_text("in progress")
    jobs.resume("shop-other")
    expect(page.locator("h1 .jobs-badge")).to_have_text("succeeded")
    expect(page.locator(".jobs-node:not(.jobs-good)")).to_have_count(0)
    assert finished(last).result == 6

    page.goto("/admin/jobs/overview/")
    expect(page.locator(".jobs-verdict h2")).to_have_text("All is well")


def test_a_viewer_reads_every_page_on_a_phone_in_the_dark(staff, visit, till):
    with jobs.flow(MARKUP) as flow:
        job = till.charge.enqueue(fault=MARKUP, note=MARKUP)
    run_jobs("default")
    phone = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}
    page = visit(staff("view_job", "view_arguments"), **phone)

    for address in every_page(job.pk, flow.pk):
        assert "default-src 'self'" in page.goto(address).headers["content-security-policy"]
        assert page.locator("img, [href*='/do/'], [formaction]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address


def test_a_page_rests_during_a_selection_and_says_when_it_is_stale(admin_client, visit, till):
    till.fail(2)
    page = visit(admin_client)
    page.clock.install()
    page.goto("/admin/jobs/job/")

    page.get_by_label("Select all").check()
    till.fail(1)
    page.clock.run_for(6000)
    expect(page.locator(".jobs-age[data-resting]")).to_be_visible()
    expect(page.locator("tbody :checked")).to_have_count(2)

    page.get_by_label("Select all").uncheck()
    page.clock.run_for(6000)
    expect(page.locator("tbody tr")).to_have_count(3)

    admin_client.logout()
    page.clock.run_for(6000)
    expect(page.get_by_role("alert")).to_contain_text("This page is stale")
    expect(page.locator(".jobs-stale")).to_be_visible()
