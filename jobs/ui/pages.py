"""Mixins for a `ModelAdmin` whose pages share the look."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib.admin import ModelAdmin, ShowFacets
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

if TYPE_CHECKING:
    Base = ModelAdmin[Any]
else:
    Base = ModelAdmin


class PageMixin(Base):
    """Adds the stylesheet to the stock pages, and helps with pages of your own."""

    class Media:
        css = {"all": ["jobs/jobs.css"]}

    def route(self, pattern: str, view: Callable[..., Any], name: str) -> URLPattern:
        """For `get_urls`: a view behind login, named "admin:<app>_<model>_<name>"."""
        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=full_name)

    def page(
        self, request: HttpRequest, template: str, title: str, **context: Any
    ) -> TemplateResponse:
        """Render a template that extends "jobs/ui/page.html". The caller checks permissions."""
        request.current_app = self.admin_site.name
        shared = {**self.admin_site.each_context(request), "opts": self.opts, "title": title}
        return TemplateResponse(request, template, {**shared, **context})


class ReadOnlyMixin(PageMixin):
    """For rows that only code writes. Lists count once, and offer no facets."""

    show_full_result_count = False
    show_facets = ShowFacets.NEVER

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
