"""Who did that?"""

from django.http import HttpRequest

from jobs.admin.page import MAX_ID, Page, as_id, text
from jobs.models import Activity

PAGE = 50


def index(request: HttpRequest) -> Page:
    before = as_id(text(request, "before"))
    rows = list(Activity.objects.filter(pk__lt=before or MAX_ID).order_by("-pk")[: PAGE + 1])
    context = {
        "activity": rows[:PAGE],
        "before": rows[PAGE - 1].pk if len(rows) > PAGE else None,
        "is_first_page": not before,
    }
    return Page("activity", "Activity", context)
