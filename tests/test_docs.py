"""The docs' example runs, and their links lead somewhere."""

import re
import sys
from types import SimpleNamespace

import pytest

import jobs
from jobs import conf
from jobs.declare import registry
from jobs.testing import run_jobs
from tests.support import CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


@pytest.mark.django_db
def test_the_readmes_example(mailoutbox, monkeypatch):
    monkeypatch.setattr(registry, "handlers", {})
    monkeypatch.setattr(registry, "queues", {})
    entries = []
    ledger = SimpleNamespace(objects=SimpleNamespace(create=lambda **entry: entries.append(entry)))
    monkeypatch.setitem(sys.modules, "shop.models", SimpleNamespace(Entry=ledger))
    shop = {"__name__": "shop.handlers"}
    exec(
        re.findall(r"```python\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)[0], shop
    )

    shop["pay"](7)
    with pytest.raises(jobs.DuplicateFlow):
        shop["pay"](7)
    run_jobs()

    assert entries == [{"order_id": 7}]
    assert [mail.body for mail in mailoutbox] == ["Order 7 is paid."]


def test_the_reference_lists_every_setting():
    page = (CHECKOUT / "docs" / "settings.md").read_text()

    assert set(re.findall(r"^\| `([A-Z_]+)` \|", page, re.MULTILINE)) == set(conf.DEFAULTS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_headings_and_tests(page):
    links = re.findall(r"\[([^\]]*)\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())

    for label, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
        if label.startswith("`test_"):
            assert f"def {label.strip('`')}(" in target.read_text()
