"""Who did that?"""

from django.http import HttpRequest

from jobs.admin.page import Page, newest
from jobs.models import Activity

PAGE = 50


def index(request: HttpRequest) -> Page:
    rows, pager = newest(request, Activity.objects.all(), PAGE)
    return Page("activity", "Activity", {"activity": rows, **pager})
